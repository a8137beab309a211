// A log of any size, as a bounded window of lines that moves with the scrolling.
// A position is a byte offset in stdout and one in stderr.

import { call, Pause, Refused } from "./api.js";
import { h, icon, setText, typeInto } from "./dom.js";
import { bytes, count } from "./format.js";

const MOST_LINES = 1200;
const MOST_CHARS = 400_000;
const AHEAD_PIXELS = 1200;
const POLL_MS = 400;
const STEPS = 1000;

const sum = ([stdout, stderr]) => stdout + stderr;

export class LogView {
  #search = h("input", { type: "search", placeholder: "Search the whole log", "aria-label": "Search the log" });
  #regex = h("button.plain.mono", { title: "Regular expression", "aria-label": "Regular expression" }, ".*");
  #follow = h("button.plain", { title: "Follow the output (f)" }, icon("follow"), h("span", {}, "Follow"));
  #slider = h("input", { type: "range", max: STEPS, hidden: true, "aria-label": "Position in the log" });
  #summary = h("span.summary");
  #lines = h("div.lines", { tabIndex: 0, role: "region", "aria-label": "Log" });

  #jobId = null;
  #reading = new AbortController();
  #pause = new Pause();
  #grep = "";
  /** The server's last reply, with `start` and `end` those of `#rows`. */
  #window = null;
  #rows = [];
  #following = true;
  #lastTop = 0;

  constructor() {
    const tools = [this.#search, this.#regex, this.#summary, this.#slider, this.#follow];
    this.element = h("section.log", {}, h("div.toolbar", {}, tools), this.#lines);
    let typing;
    this.#search.oninput = () => {
      clearTimeout(typing);
      typing = setTimeout(() => this.#wantedGrep() === this.#grep || this.#open(), 200);
    };
    this.#search.onkeydown = (event) => {
      if (event.key === "Enter") this.#lines.querySelector(".hit:last-child")?.focus();
    };
    this.#regex.ariaPressed = false;
    this.#regex.onclick = () => {
      this.#regex.ariaPressed = this.#regex.ariaPressed !== "true";
      this.#open();
    };
    this.#follow.onclick = () => (this.#following ? this.#setFollowing(false) : this.follow());
    this.#slider.oninput = () => this.#seek(this.#slider.value / STEPS);
    this.#lines.onscroll = () => this.#onScroll();
    this.#lines.onclick = (event) => {
      if (getSelection().isCollapsed) this.#showInPlace(event.target);
    };
    this.#lines.onkeydown = (event) => this.#onKey(event);
    new ResizeObserver(() => {
      this.#keepAtBottom();
      this.#pause.wake();
    }).observe(this.#lines);
  }

  /** Null stops the reading. */
  show(jobId) {
    this.#jobId = jobId;
    this.#search.value = "";
    this.#clear();
    this.#slider.hidden = true;
    setText(this.#summary, "");
    this.#open();
  }

  follow = () => this.#open();
  focus = () => this.#lines.focus();
  focusSearch = () => typeInto(this.#search);

  #wantedGrep() {
    const text = this.#search.value;
    if (!text) return "";
    const isRegex = this.#regex.ariaPressed === "true";
    const letters = isRegex ? text.replace(/\\./g, "") : text;
    const ignoreCase = letters === letters.toLowerCase() && letters !== letters.toUpperCase();
    return (ignoreCase ? "(?i)" : "") + (isRegex ? text : text.replace(/[\\.^$*+?()[\]{}|]/g, "\\$&"));
  }

  #seek(fraction) {
    const size = this.#window?.size;
    if (!size || fraction === 1) return this.follow();
    const stream = Number(size[1] > size[0]);
    this.#open(fraction ? { byte: [stream, Math.floor(size[stream] * fraction)] } : { position: [0, 0] });
  }

  #showInPlace(target) {
    const row = this.#grep && this.#rows.find(({ element }) => element.contains(target));
    if (!row) return;
    this.#search.value = "";
    this.#lines.focus();
    this.#open({ byte: [row.stream, row.end], backward: true }, row);
  }

  #onKey(event) {
    const hit = event.target.closest(".hit");
    const next = { ArrowUp: hit?.previousSibling, ArrowDown: hit?.nextSibling }[event.key];
    if (next) next.focus();
    else if (event.key === "Home") this.#seek(0);
    else if (event.key === "End") this.follow();
    else if (event.key === "Enter") this.#showInPlace(event.target);
    else return;
    event.preventDefault();
  }

  #onScroll() {
    const top = this.#lines.scrollTop;
    if (this.#below() > 4 && top < this.#lastTop) this.#setFollowing(false);
    else if (this.#below() <= 4 && top > this.#lastTop && this.#window?.at_end) this.#setFollowing(true);
    this.#lastTop = top;
    this.#describe();
    if (this.#lacking()) this.#pause.wake();
  }

  #setFollowing(following) {
    this.#following = following;
    this.#follow.ariaPressed = following;
  }

  #below = () => this.#lines.scrollHeight - this.#lines.scrollTop - this.#lines.clientHeight;

  #lacking() {
    if (!this.#window || !this.#lines.clientHeight) return null;
    if (!this.#window.at_end && this.#below() < AHEAD_PIXELS) return "later";
    return sum(this.#window.start) && this.#lines.scrollTop < AHEAD_PIXELS ? "earlier" : null;
  }

  /** Starts afresh at `origin` (the end, if none), and from then on keeps the window filled. */
  async #open(origin = null, chosen = null) {
    this.#reading.abort();
    this.#pause.wake();
    if (!this.#jobId) return;
    const { signal } = (this.#reading = new AbortController());
    const pause = (this.#pause = new Pause());
    const [path, grep] = [`jobs/${this.#jobId}/log`, (this.#grep = this.#wantedGrep())];
    const read = (query) => call("GET", path, { ...query, grep }, signal);
    this.#setFollowing(!origin);
    let opened = false;
    while (!signal.aborted) {
      try {
        if (opened) await this.#extend(read);
        else this.#replace(await read(origin ?? { backward: true }), chosen);
        opened = true;
        this.#describe();
        await pause.for(this.#lacking() ? 0 : this.#window.growing ? POLL_MS : Infinity);
      } catch (error) {
        if (signal.aborted) return;
        if (error instanceof Refused) return this.#clear(error.message);
        await pause.for(2000);
      }
    }
  }

  async #extend(read) {
    const lacking = this.#lacking();
    if (lacking === "earlier") {
      this.#add(await read({ position: this.#window.start, backward: true }), true);
    } else if (lacking || (this.#window.growing && this.#below() < AHEAD_PIXELS)) {
      const later = await read({ position: this.#window.end });
      // A job can print faster than we could ever page.
      if (later.at_end || !this.#following || this.#grep) return this.#add(later, false);
      const newest = await read({ backward: true });
      if (this.#following) this.#replace(newest);
    }
  }

  #clear(note = "") {
    this.#window = null;
    this.#rows = [];
    this.#lines.replaceChildren();
    this.#lines.dataset.note = note;
  }

  #replace(reply, chosen = null) {
    this.#window = reply;
    this.#rows = reply.lines.map((line) => this.#row(line));
    this.#lines.replaceChildren(...this.#rows.map((row) => row.element));
    this.#lines.scrollTop = this.#lastTop = 0;
    this.#keepAtBottom();
    const row = this.#rows.findLast((each) => each.stream === chosen?.stream && each.start === chosen.start);
    row?.element.classList.add("chosen");
    row?.element.scrollIntoView({ block: "center" });
    this.#lastTop = this.#lines.scrollTop;
  }

  #add(reply, earlier) {
    const { start, end, at_end } = this.#window;
    const unchanged = !earlier && at_end && sum(reply.size) === sum(this.#window.size) && reply.growing;
    if (unchanged) return;
    const added = reply.lines.map((line) => this.#row(line));
    const elements = added.map((row) => row.element);
    if (earlier) {
      // What we know of the end stays as it was: the next look there brings it up to date.
      this.#window.start = reply.start;
      this.#holdingStill(() => this.#lines.prepend(...elements));
      this.#rows.unshift(...added);
    } else {
      this.#window = { ...reply, start };
      const isUnfinished = (row) => row.start >= end[row.stream];
      for (const row of this.#rows.filter(isUnfinished)) row.element.remove();
      this.#rows = [...this.#rows.filter((row) => !isUnfinished(row)), ...added];
      this.#lines.append(...elements);
    }
    const chosen = this.#lines.querySelector(".chosen");
    if (earlier) this.#trim(false);
    else this.#holdingStill(() => this.#trim(true));
    if (!earlier && chosen === elements[0]?.previousSibling) chosen?.scrollIntoView({ block: "center" });
    this.#keepAtBottom();
  }

  #trim(fromTop) {
    let chars = this.#rows.reduce((total, row) => total + row.length, 0);
    while (this.#rows.length > MOST_LINES || chars > MOST_CHARS) {
      const row = fromTop ? this.#rows.shift() : this.#rows.pop();
      row.element.remove();
      chars -= row.length;
      const { start, end } = this.#window;
      if (fromTop) start[row.stream] = Math.min(row.end, end[row.stream]);
      else end[row.stream] = Math.min(row.start, end[row.stream]);
      this.#window.at_end &&= fromTop;
    }
  }

  /** Makes a change above the lines in sight without moving them. */
  #holdingStill(change) {
    const fromBottom = this.#lines.scrollHeight - this.#lines.scrollTop;
    change();
    this.#lines.scrollTop = this.#lines.scrollHeight - fromBottom;
    this.#lastTop = this.#lines.scrollTop;
  }

  #keepAtBottom() {
    if (!this.#following) return;
    this.#lines.scrollTop = this.#lines.scrollHeight;
    this.#lastTop = this.#lines.scrollTop;
  }

  #row({ stream, start, end, text, match }) {
    let element;
    if (match) {
      const letters = [...text]; // the server counts code points
      const [before, found, after] = [[0, match[0]], match, [match[1]]].map((span) => letters.slice(...span).join(""));
      element = h("div.hit", { tabIndex: -1, title: "Show in the log" }, before, h("mark", {}, found), after);
    } else {
      element = h("div", {}, text);
    }
    element.classList.toggle("stderr", stream === 1);
    return { stream, start, end, length: text.length, element };
  }

  #describe() {
    if (!this.#window) return;
    const [start, end, size] = [this.#window.start, this.#window.end, this.#window.size].map(sum);
    const whole = !start && this.#window.at_end;
    const searching = this.#grep && this.#lacking();
    const found = count(this.#rows.length, "match", "matches");
    const matches = whole ? found : `${found} in ${Math.floor(((end - start) / size) * 100)}% of ${bytes(size)}`;
    setText(this.#summary, this.#grep ? matches : bytes(size));
    const silent = this.#window.growing ? "No output yet." : "No output.";
    this.#lines.dataset.note = searching ? "Searching…" : this.#grep ? "No line matches." : silent;
    this.#slider.hidden = whole || Boolean(this.#grep);
    if (this.#slider.matches(":active, :focus-visible")) return;
    const scrolled = this.#lines.scrollTop / (this.#lines.scrollHeight - this.#lines.clientHeight || 1);
    this.#slider.value = ((start + (end - start) * scrolled) / size) * STEPS;
  }
}
