// The list of jobs. Rows are kept between polls, so that focus and scrolling stay where they are.

import { fillIfChanged, h, icon, links, setText, Sparkline } from "./dom.js";
import { ago, duration, hasProcesses, lastPart, memory, outcome, percent } from "./format.js";

class Row {
  #status = h("span.status");
  #name = h("button.name", { tabIndex: -1 });
  #project = h("span.project");
  #duration = h("span.duration");
  #about = h("span.about");
  #figures = h("span.figures");
  #cpu = new Sparkline("cpu", 25);

  constructor(id, select) {
    const top = h("div", {}, this.#name, this.#project, this.#duration);
    const bottom = h("div", {}, this.#about, this.#cpu.element, this.#figures);
    const onclick = (event) => event.target.closest("a") || select(id, { open: true });
    this.element = h("li.job", { "data-id": id, onclick }, this.#status, top, bottom);
  }

  focus = () => this.#name.focus();

  update(job, selected, tabStop) {
    const measured = job.memory_mb !== undefined;
    this.element.className = `job ${job.status}${measured ? " measured" : ""}${selected ? " selected" : ""}`;
    this.#name.ariaCurrent = selected || null;
    this.#name.ariaLabel = `${job.name}, ${outcome(job)}`;
    this.#name.tabIndex = tabStop ? 0 : -1;
    fillIfChanged(this.#status, job.status, () => icon(job.status));
    setText(this.#name, job.name);
    setText(this.#project, lastPart(job.project));
    setText(this.#duration, duration(job.duration_seconds));
    fillIfChanged(this.#about, [job.urls, job.ports, outcome(job)], () => {
      if (job.ports) return links(job).map((link) => Object.assign(link, { tabIndex: -1 }));
      return job.status === "running" ? h("code", {}, job.command) : h("span.outcome", {}, outcome(job));
    });
    setText(this.#figures, measured ? `${percent(job.cpu_percent)} · ${memory(job.memory_mb)}` : ago(job.finished_at));
    if (measured) this.#cpu.draw(job.history.cpu.slice(-20));
  }
}

export class JobList {
  #rows = new Map();
  #groups = ["Active", "Ended"].map((title) => {
    const [number, list] = [h("span"), h("ul", { "aria-label": title })];
    return { number, list, element: h("section", {}, h("h2", {}, title, number), list) };
  });
  #nothing = h("p.nothing", {}, "No job fits the filter.");
  #older;
  #select;

  constructor(select, showOlder) {
    this.#select = select;
    this.#older = h("button.older", { onclick: showOlder });
    this.element = h("div.jobs", {}, ...this.#groups.map((group) => group.element), this.#nothing, this.#older);
  }

  /** The ids, from the top down. */
  get order() {
    return [...this.element.querySelectorAll(".job")].map((row) => row.dataset.id);
  }

  focus = (id) => this.#rows.get(id)?.focus();

  update(jobs, selectedId, older) {
    const focused = this.element.contains(document.activeElement) && document.activeElement;
    const tabStop = jobs.find((job) => job.job_id === selectedId) ?? jobs[0];
    const rows = new Map(jobs.map(({ job_id: id }) => [id, this.#rows.get(id) ?? new Row(id, this.#select)]));
    for (const [id, row] of this.#rows) if (!rows.has(id)) row.element.remove();
    this.#rows = rows;
    for (const job of jobs) rows.get(job.job_id).update(job, job.job_id === selectedId, job === tabStop);
    this.#place(this.#groups[0], jobs.filter(hasProcesses));
    this.#place(this.#groups[1], jobs.filter((job) => !hasProcesses(job)));
    if (focused && focused !== document.activeElement) focused.focus({ preventScroll: true });
    this.#nothing.hidden = jobs.length > 0;
    this.#older.hidden = older <= 0;
    setText(this.#older, `Load older jobs (${older.toLocaleString("en")})`);
  }

  #place({ element, list, number }, jobs) {
    const wanted = new Set(jobs.map((job) => this.#rows.get(job.job_id).element));
    for (const child of [...list.children]) if (!wanted.has(child)) child.remove();
    let next = list.firstChild;
    for (const row of wanted) {
      if (row === next) next = next.nextSibling;
      else list.insertBefore(row, next);
    }
    element.hidden = !jobs.length;
    setText(number, jobs.length.toLocaleString("en"));
  }
}
