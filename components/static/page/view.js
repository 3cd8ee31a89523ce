// One view: it asks the server for what the tab's state calls for, and says how its picture stands.
// Its `data-state` is worked out afresh at every change, by comparing keys, and so cannot lag behind.
import { fill, notify, randomId, save, write } from "./elements.js";
import { uploadAgain } from "./files.js";
import { draw, ready } from "./panels.js";
import { missingFile, outOfDate, source } from "./reasons.js";
import { call } from "./server.js";
import { keyOf } from "./state.js";
import { Sweep } from "./sweeps.js";

const PAUSE_MS = 450; // typing, and dragging that starts a long run, wait for a pause this long

export class View {
  shown = null; // the picture, with the request that it answers
  answer = null; // the server's last word on a request
  run = null; // the run that is being followed
  #asking = null;
  #pressed = false;
  #pause = {};
  #confirmed = null; // the key of the request that the visitor has been asked about
  #wake = () => {};

  constructor(tab, spec) {
    Object.assign(this, { tab, spec, state: tab.state, name: spec.experiment });
    this.element = tab.element.querySelector(`#${spec.id}`);
    this.verb = this.element.querySelector(".pp-run").textContent;
    this.more = tab.element.querySelector(`[data-more="${this.name}"]`);
    this.panels = [this.element, this.more].flatMap((box) => [...(box?.querySelectorAll(".pp-panel") ?? [])]);
    const form = this.element.querySelector(".pp-sweep");
    this.sweep = form && new Sweep(this, form);
    const kept = this.state.runs[this.name];
    if (kept) this.unfold();
    if (kept && !kept.ended) this.#follow({ ...kept, status: "Rejoining the run…" }, true);
  }

  get request() {
    return this.state.request(this.spec);
  }

  get visible() {
    return !this.element.closest("[hidden]");
  }

  /** Whether the picture is a finished one, of the settings and the source that the controls show. */
  #fits(key) {
    return this.shown?.request.key === key && this.shown.picture.origin !== "partial";
  }

  #stateFor(key) {
    const { run } = this;
    if (this.#pressed || (this.#asking?.pressed && this.#asking.request.key === key)) return "running";
    if (run?.request.key === key) return this.#fits(key) && !run.pressed ? "current" : "running";
    if (run?.guarded) return this.#fits(key) ? "current" : "stale";
    const answer = this.answer?.key === key ? this.answer : null;
    if (answer?.state === "error" && (answer.pressed || !this.#fits(key))) return "error";
    if (this.#fits(key)) return "current";
    return answer || !this.visible || (this.shown && !this.spec.follows) ? "stale" : "loading";
  }

  /** Bring the view in line with the state. `gesture` is "typing" or "dragging" while that goes on. */
  sync(gesture) {
    const { request } = this;
    const answered = this.answer?.key === request.key && this.answer.saved === request.saved;
    const busy = this.#asking || (this.run && (this.run.guarded || this.run.request.key === request.key));
    const pauses = gesture === "typing" || (gesture === "dragging" && this.spec.slow);
    if (this.#pause.key !== request.key) {
      clearTimeout(this.#pause.timer);
      const resume = () => this.sync((this.#pause.timer = null));
      this.#pause = { key: request.key, timer: pauses && setTimeout(resume, PAUSE_MS) };
    }
    if (this.#pressed && !this.#asking) this.#ask(request, true);
    else if (this.visible && !busy && (this.run || !answered) && !this.#pause.timer) this.#ask(request, false);
    this.render();
  }

  /** Show the pictures that are folded away until the view is used. */
  unfold() {
    this.more?.closest("details")?.toggleAttribute("open", true);
  }

  press() {
    this.#pressed = true;
    this.#confirmed = this.answer?.state === "unconfirmed" ? this.answer.key : null;
    this.unfold();
    if (!this.request.file?.missing && this.state.opened?.experiment === this.name) this.state.opened = null;
    this.tab.update();
  }

  stop() {
    call("stop", { experiment: this.name }).then(() => this.#wake());
  }

  /** Call with a request. A file that has expired is uploaded again, if the browser still has it. */
  async #send(name, request, fields, wanted) {
    const sent = () => ({ experiment: this.name, values: request.values, files: request.file?.parts ?? [], ...fields });
    const answer = await call(name, sent(), wanted);
    if (!answer?.expired || fields.saved || !(await uploadAgain(this.state, this.spec.input, request.file))) return answer;
    return call(name, sent(), wanted);
  }

  async #ask(request, pressed) {
    const run = { request, pressed, token: randomId(), guarded: pressed && !this.spec.follows };
    const saved = !pressed && request.saved ? { path: request.saved } : null;
    this.#pressed = false;
    if (request.file?.missing && !saved) {
      if (this.run) this.stop();
      return this.#take(run, { state: "error", status: missingFile(request.file) });
    }
    [this.#asking, this.run, this.answer] = [run, null, null];
    if (pressed) this.#remember(run);
    const confirmed = this.#confirmed === request.key;
    const frame = await this.#send("ask", request, { token: run.token, pressed, confirmed, saved, opening: !this.shown });
    await ready(frame.picture);
    this.#asking = null;
    if (frame.expired && saved) this.state.opened = null;
    else if (frame.expired) this.#take(run, { state: "error", status: missingFile(request.file) });
    else this.#take(run, frame);
    if (frame.state === "running") this.#follow(run);
    this.tab.update();
  }

  async #follow(run, rejoins = false) {
    this.run = run;
    for (let opening = rejoins; this.run === run; opening = false) {
      const draws = this.visible && (run.pressed || !this.#fits(run.request.key)); // a record beats a partial result
      const fields = { experiment: this.name, token: run.token, opening, draws };
      const frame = await call("follow", fields, () => this.run === run);
      await ready(frame?.picture);
      if (this.run !== run) return;
      this.#take(run, frame);
      // A run that started by itself starts again by itself, if the server has lost or dropped it.
      if (!run.pressed && ["lost", "stopped"].includes(frame.state) && frame.status !== "Stopped.") this.answer = null;
      if (this.run) this.render();
      else this.tab.update();
      // A run that is far back in the queue has no news for a while, and asking costs the server.
      if (frame.pause) await new Promise((wake) => setTimeout((this.#wake = wake), 1000 * frame.pause));
    }
  }

  #remember({ request, token, guarded }, ended = false) {
    this.state.runs[this.name] = { request, token, guarded, ended, pressed: true };
    this.state.save();
  }

  #take(run, frame) {
    const { state = "error", status = frame.fault, picture, fraction, guarded } = frame;
    // A late answer to settings that the controls have left must not displace their own picture.
    const { key } = this.request;
    const isLate = run.request.key !== key && this.#fits(key) && !run.guarded;
    if (picture && !isLate) this.#draw(picture, frame.foreign ? this.#requestOf(picture, run.request) : run.request);
    const running = state === "running";
    if (running) Object.assign(run, { status, fraction, guarded });
    else [this.run, this.answer] = [null, { key: run.request.key, saved: run.request.saved, pressed: run.pressed, state, status }];
    if (!run.pressed || (running && this.state.runs[this.name]?.guarded === guarded)) return;
    if (running || (state === "done" && run.guarded)) this.#remember(run, !running);
    else delete this.state.runs[this.name];
  }

  #requestOf({ settings, origin }, asked) {
    const file = origin === "saved" ? asked.file : null;
    return { values: settings, file, key: keyOf(this.spec.settings, settings, file) };
  }

  #draw(picture, request) {
    draw(this.panels, picture.panels, this.shown?.request.key === request.key);
    this.element.querySelector(".pp-sentence").innerHTML = picture.sentence;
    this.element.querySelector(".pp-about").innerHTML = picture.about;
    this.shown = { picture, request };
  }

  /** Draw the picture again as it came, to put back a handle whose move was refused. */
  redraw() {
    if (this.shown) draw(this.panels, this.shown.picture.panels);
  }

  /** The request that the visitor can go back to: that of their last run, or of a dimmed picture. */
  get earlier() {
    const { key } = this.request;
    const last = this.state.runs[this.name]?.request;
    if (last && last.key !== key) return { request: last, label: "Go back to my run's settings" };
    const dimmed = this.shown && this.shown.request.key !== key && this.shown.picture.origin !== "saved";
    return dimmed && this.#stateFor(key) === "stale" ? { request: this.shown.request, label: "Use its settings" } : null;
  }

  #statusFor(request, state) {
    const { run, shown } = this;
    const { controls } = this.state.manifest;
    const answer = this.answer?.key === request.key && !run ? this.answer : null;
    const sentences = [];
    if (run?.guarded && run.request.key !== request.key) {
      sentences.push(`The run goes on ${outOfDate(controls, run.request, request)}.`);
    } else if (shown && shown.request.key !== request.key && ["stale", "running"].includes(state)) {
      const made = { recorded: "recorded", saved: "saved" }[shown.picture.origin] ?? "made";
      sentences.push(`The dimmed result was ${made} ${outOfDate(controls, shown.request, request)}.`);
    }
    if (run && state === "current" && !run.guarded) sentences.push(`Recorded earlier. Computing it again here: ${run.status}`);
    else if (run && state !== "loading") sentences.push(run.status);
    else if (state === "running") sentences.push("Starting…");
    else if (state === "loading") sentences.push(shown ? "Updating…" : "Loading…");
    else if (answer?.state === "error" && state === "current") sentences.push("Recorded earlier, and not computed here.", answer.status);
    else if (answer && state !== "error") sentences.push(answer.status);
    return sentences.join(" ");
  }

  render() {
    const { request, run, shown, spec, element } = this;
    const state = this.#stateFor(request.key);
    const dimmed = Boolean(shown) && state !== "current" && !(state === "running" && shown.request.key === request.key);
    for (const box of [element, this.more].filter(Boolean)) {
      box.dataset.state = state;
      box.toggleAttribute("data-dimmed", dimmed);
      box.toggleAttribute("data-blank", !shown);
    }
    element.ariaBusy = state === "loading";
    const part = (selector) => element.querySelector(`:scope > .pp-bar ${selector}`);
    const stoppable = Boolean(run) && (run.guarded || state === "running");
    const live = state === "current" && (run || shown.picture.origin === "computed");
    const [start, stop, focused] = [part(".pp-run"), part('[data-does="stop"]'), document.activeElement];
    const asks = !run && this.answer?.key === request.key && this.answer.state === "unconfirmed";
    start.hidden = stoppable || (spec.follows && !asks && (live || state === "loading"));
    element.toggleAttribute("data-asks", asks);
    write(start, asks ? "Yes, start it" : this.verb);
    start.ariaDisabled = state === "running";
    stop.hidden = !stoppable;
    if ([start, stop].includes(focused) && focused.hidden) (focused === start ? stop : start).focus({ preventScroll: true });
    part("progress").hidden = !stoppable;
    if (typeof run?.fraction === "number") part("progress").value = run.fraction;
    else part("progress").removeAttribute("value");
    write(part('[role="status"]'), this.#statusFor(request, state));
    part(".pp-error").hidden = state !== "error";
    write(part(".pp-error"), state === "error" ? this.answer.status : "");
    const { earlier } = this;
    part('[data-does="revert"]').hidden = !earlier;
    write(part('[data-does="revert"]'), earlier?.label ?? "");
    for (const box of [element, this.more].filter(Boolean)) {
      for (const exporter of box.querySelectorAll("[data-needs-current], .pp-panel [data-save]")) exporter.disabled = state !== "current";
    }
    this.sweep?.render();
    if (spec.input === null && !spec.texts.length) return;
    const [line, words] = [element.querySelector(".pp-source"), source(this.state, spec)];
    line.hidden = false;
    fill(line, words.map((word) => word.textContent ?? word).join(), () => words);
  }

  /** Fetch the shown result as a file. Nothing is given unless that result is the controls' own. */
  async fetchFile(name, text = "") {
    if (this.#stateFor(this.request.key) !== "current") return null;
    const { request, picture } = this.shown;
    const saved = picture.origin === "saved" ? { path: request.saved } : null;
    const answer = await this.#send(name, request, { text, saved, origin: picture.origin });
    if (!answer.fault) return answer;
    notify(answer.fault);
    this.answer = null;
    this.tab.update();
    return null;
  }

  async export(kind) {
    const file = await this.fetchFile("export", kind);
    if (file) save(file);
  }
}
