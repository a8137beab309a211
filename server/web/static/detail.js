// The chosen job: its facts and figures, its report and its log.

import { fillIfChanged, h, icon, iconButton, links, setText, Sparkline } from "./dom.js";
import { duration, hasProcesses, memory, outcome, percent, shortPath } from "./format.js";
import { LogView } from "./log.js";
import { ReportView } from "./report.js";

function gauge(label, kind, least) {
  const [value, line] = [h("b"), new Sparkline(kind, least)];
  return { value, line, element: h("div.gauge", {}, h("div", {}, h("span", {}, label), value), line.element) };
}

function clock(timestamp) {
  const date = new Date(timestamp);
  return date.toDateString() === new Date().toDateString() ? date.toLocaleTimeString() : date.toLocaleString();
}

export class Detail {
  log = new LogView();
  #report = new ReportView();
  #name = h("h2");
  #state = h("span");
  #command = h("code.command");
  #reason = h("p.reason");
  #facts = h("dl");
  #duration = h("dd");
  #cpu = gauge("CPU", "cpu", 25);
  #memory = gauge("Memory", "memory", 1);
  #gauges = h("div.gauges", {}, this.#cpu.element, this.#memory.element);
  #buttons;
  #home;
  #job = null;

  constructor(home, act, back) {
    this.#home = home;
    const button = (action, label, key) =>
      h(`button.${action}`, { title: `${label} (${key})`, onclick: () => act(action) }, icon(action), label);
    this.#buttons = {
      restart: button("restart", "Restart", "r"),
      kill: button("kill", "Kill", "x"),
      clear: button("clear", "Clear", "c"),
    };
    const actions = h("div.actions", {}, Object.values(this.#buttons));
    const title = h("div.title", {}, iconButton("back", "Back to the jobs", back), this.#name, this.#state, actions);
    const about = h("div.facts", {}, h("div", {}, this.#command, this.#reason, this.#facts), this.#gauges);
    const parts = [h("header", {}, title, about), this.#report.element, this.log.element];
    this.element = h("section.detail", { hidden: true, "aria-label": "Job" }, parts);
  }

  /** `busy` says what is being done to the job, if anything. */
  update(job, busy) {
    const before = this.#job;
    this.#job = job;
    this.element.hidden = !job;
    if (job?.job_id !== before?.job_id) {
      this.log.show(job?.job_id);
      this.#report.show(job?.job_id);
    } else if (job?.status !== before?.status) {
      this.#report.refresh();
    }
    if (!job) return;
    setText(this.#name, job.name);
    this.#state.className = `chip ${job.status}`;
    setText(this.#state, busy ?? outcome(job));
    setText(this.#command, job.command ?? "");
    setText(this.#reason, job.reason ?? "");
    this.#buttons.kill.hidden = !hasProcesses(job);
    this.#buttons.clear.hidden = hasProcesses(job);
    for (const button of Object.values(this.#buttons)) button.disabled = Boolean(busy);
    this.#showFacts(job);
    this.#gauges.hidden = job.memory_mb === undefined;
    if (this.#gauges.hidden) return;
    setText(this.#cpu.value, percent(job.cpu_percent));
    setText(this.#memory.value, memory(job.memory_mb));
    this.#cpu.line.draw(job.history.cpu);
    this.#memory.line.draw(job.history.memory);
  }

  #showFacts(job) {
    const facts = {
      Started: job.started_at && clock(job.started_at),
      Folder: job.cwd && shortPath(job.cwd, this.#home),
      "Peak memory": job.peak_memory_mb && memory(job.peak_memory_mb),
      [job.leftover_pids ? "Left running" : "PID"]: job.leftover_pids?.join(", ") ?? job.pid,
      Job: job.job_id,
    };
    const timed = job.duration_seconds !== undefined;
    const fact = (term, value) => h("div", {}, h("dt", {}, term), value);
    setText(this.#duration, duration(job.duration_seconds));
    fillIfChanged(this.#facts, [facts, timed, job.urls, job.ports], () => [
      job.ports && fact("Listening", h("dd", {}, links(job))),
      timed && fact("Duration", this.#duration),
      ...Object.entries(facts).map(([term, value]) => value && fact(term, h("dd", {}, String(value)))),
    ]);
  }
}
