// What jobkeep read in a job's output: failed tests, diagnostics, built pages.

import { call, Pause, Refused } from "./api.js";
import { fill, h } from "./dom.js";
import { count } from "./format.js";

const LISTS = ["failures", "diagnostics", "pages", "files", "tests"];

export class ReportView {
  element = h("details.report", { open: true, hidden: true });
  #reading = new AbortController();
  #pause = new Pause();

  /** Null stops the reading. */
  async show(jobId) {
    this.#reading.abort();
    this.#pause.wake();
    this.element.hidden = true;
    if (!jobId) return;
    const { signal } = (this.#reading = new AbortController());
    const pause = (this.#pause = new Pause());
    const read = (cursor) => call("GET", `jobs/${jobId}`, { cursor }, signal);
    let shown;
    while (!signal.aborted) {
      const began = performance.now();
      try {
        const { report, status } = await read();
        if (shown !== (shown = JSON.stringify(report))) this.#draw(report, read);
        if (status !== "running" && status !== "queued") return;
      } catch (error) {
        if (signal.aborted || error instanceof Refused) return;
      }
      // A large log takes a while to parse: leave the machine to the job.
      await pause.for(Math.max(2000, 10 * (performance.now() - began)));
    }
  }

  refresh = () => this.#pause.wake();

  #draw(report, read) {
    this.element.hidden = !report;
    if (!report) return;
    const list = h("ul", { tabIndex: 0, "aria-label": "Report" });
    const add = (page) => {
      list.append(...LISTS.flatMap((name) => (page[name] ?? []).map((entry) => item(name, entry))));
      if (!page.cursor) return;
      const onclick = async () => {
        more.disabled = true;
        const next = await read(page.cursor).catch(() => null);
        more.disabled = false;
        if (!next) return;
        more.parentNode.remove();
        add(next.report);
      };
      const more = h("button", { onclick }, "Show more");
      list.append(h("li", {}, more));
    };
    add(report);
    fill(this.element, h("summary", {}, h("b", {}, "Report"), h("span", {}, report.tool), totals(report)), list);
  }
}

function totals(report) {
  const summary = Object.entries(report.summary ?? {}).filter(([, number]) => number);
  const chips = summary.map(([kind, number]) => h(`span.chip.${kind}`, {}, count(number, kind, kind)));
  for (const [name, one] of [["diagnostics", "problem"], ["pages", "page"]]) {
    const total = report[`${name}_total`] ?? report[name]?.length;
    if (total) chips.push(h("span.chip", {}, count(total, one)));
  }
  return [...chips, report.partial && h("span", {}, report.partial)];
}

function item(list, entry) {
  const { file, line, column, name, path, severity, code, message, size_kb: size, type, ...rest } = entry;
  const place = [file, line, column].filter(Boolean).join(":");
  const kind = list === "failures" ? "failed" : list === "diagnostics" ? (severity ?? "error") : type;
  const notes = [code, size && `${size} kB`, ...Object.entries(rest).map((pair) => pair.join(" "))];
  return h(
    "li",
    {},
    h("div", {}, kind && h("span.kind", { "data-kind": kind }, kind), h("b", {}, name ?? path ?? place),
      h("code", {}, [(name ?? path) && place, ...notes].filter(Boolean).join(" · "))),
    message && h("pre", {}, message),
  );
}
