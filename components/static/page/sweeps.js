// A view's sweep: one setting over some values and seeds, run by run. `sweeps.py` draws the curve.
import { fill, make, randomId, save, write } from "./elements.js";
import { uploadAgain } from "./files.js";
import { draw, loadPlotly } from "./panels.js";
import { outOfDate } from "./reasons.js";
import { call } from "./server.js";
import { keyOf } from "./state.js";
import { windowId } from "./storage.js";

const REDRAW_MS = 700;
const OWN_WINDOW = `${windowId} sweep`; // so that its runs do not supersede the view's own

export class Sweep {
  #made = null; // the runs so far, with the request that they vary
  #going = null;
  #file = null;
  #estimated = null;
  #said = "";

  constructor(view, form) {
    Object.assign(this, { view, form, fields: form.elements });
    const { setting, values, metric, stop, close } = this.fields;
    const suggest = () => (values.value = setting.selectedOptions[0].dataset.values);
    const nearest = view.element.closest(".pp-main").querySelectorAll("[data-setting]");
    setting.value = [...nearest].map((one) => one.dataset.setting).find((name) => form.querySelector(`option[value="${name}"]`)) ?? setting.value;
    suggest();
    setting.oninput = suggest;
    form.oninput = ({ target }) => (target === metric ? this.#draw(this.#made, metric.value) : this.render());
    form.onsubmit = (event) => (event.preventDefault(), this.#run());
    stop.onclick = () => this.#stop();
    close.onclick = () => this.toggle();
    this.fields.save.onclick = () => save(this.#file);
  }

  toggle() {
    this.form.hidden = !this.form.hidden;
    if (this.form.hidden) this.#stop();
    (this.form.hidden ? this.view.element.querySelector('[data-does="sweep"]') : this.fields.setting).focus();
    this.render();
  }

  /** The typed values, or null if they are not a few numbers. */
  get #values() {
    const values = [...new Set(this.fields.values.value.split(/[\s,;]+/).filter(Boolean).map(Number))];
    return values.length && values.length <= this.form.dataset.most && values.every(Number.isFinite) ? values : null;
  }

  /** The view's request, apart from the setting that is swept. */
  #others(setting) {
    const { values, file } = this.view.request;
    delete values[setting];
    return { values, file, key: keyOf(this.view.spec.settings, values, file) };
  }

  async #call(name, { values, file }, fields, wanted) {
    const send = () => call(name, { experiment: this.view.name, window: OWN_WINDOW, values, files: file?.parts ?? [], ...fields }, wanted);
    const answer = await send();
    return answer?.expired && (await uploadAgain(this.view.state, this.view.spec.input, file)) ? send() : answer;
  }

  #stop() {
    if (!this.#going) return;
    call("stop", { experiment: this.view.name, window: OWN_WINDOW });
    if (this.#going.runs.length) this.#draw(this.#going);
    [this.#going, this.#said] = [null, "Stopped."];
    this.render();
  }

  async #run() {
    const [setting, values, seeds] = [this.fields.setting.value, this.#values, +this.fields.seeds.value];
    if (this.#going || !values) return;
    const made = (this.#going = this.#made = { setting, request: this.#others(setting), runs: [], metric: this.#made?.metric });
    const [wanted, first, total] = [() => this.#going === made, +made.request.values.seed, values.length * seeds];
    this.#file = null;
    for (let i = 0, drawnAt = 0; i < total; i++) {
      const [value, seed, token] = [values[i % values.length], first + Math.floor(i / values.length), randomId()];
      const request = { ...made.request, values: { ...made.request.values, [setting]: value, seed } };
      let answer = { status: "Starting" };
      while (answer?.status) {
        this.#said = `Run ${i + 1} of ${total}: ${answer.status}`;
        this.render();
        answer = await this.#call("measure", request, { token }, wanted);
        if (!wanted()) return;
      }
      made.runs.push({ value, seed, metrics: answer.metrics, failure: answer.failure ?? answer.fault });
      if (i + 1 < total && performance.now() - drawnAt < REDRAW_MS) continue;
      this.#said = `${i + 1} of ${total} runs are done.`;
      await this.#draw(made);
      if (!wanted()) return;
      drawnAt = performance.now();
    }
    this.#going = null;
    this.render();
  }

  async #draw(made, chosen = made.metric) {
    const { setting, runs, request } = Object.assign(made, { metric: chosen });
    const sweep = { setting, runs, metric: chosen, of_file: Boolean(request.file) };
    const [answer] = await Promise.all([call("curve", { experiment: this.view.name, sweep }), loadPlotly()]);
    if (this.#made !== made || made.metric !== chosen) return;
    this.#file = answer.file;
    if (answer.fault) this.#said = answer.fault;
    this.render();
    if (answer.fault) return;
    fill(this.fields.metric, String(answer.metrics), () => answer.metrics.map(([value, words]) => make("option", { value }, words)));
    this.fields.metric.value = answer.metric;
    draw([this.form.querySelector(".pp-curve-chart")], [answer]);
    write(this.form.querySelector(".pp-curve p"), answer.sentence);
  }

  async #estimate() {
    const [setting, values] = [this.fields.setting.value, this.#values];
    const request = this.#others(setting);
    const key = JSON.stringify([request.key, setting, values, this.fields.seeds.value]);
    if (this.#estimated === key) return;
    this.#estimated = key;
    this.#said = `Type up to ${this.form.dataset.most} numbers, such as 0.5, 1, 2.`;
    if (!values) return;
    this.#said = "";
    request.values[setting] = values[values.length >> 1];
    const answer = await this.#call("estimate", request, { count: values.length * Math.min(Math.max(this.fields.seeds.value | 0, 1), this.fields.seeds.max) });
    if (this.#estimated !== key || this.#going) return;
    this.#said = answer.status ?? answer.fault;
    this.render();
  }

  /** Say how the sweep stands. A curve of other settings than the controls' is dimmed. */
  render() {
    if (this.form.hidden) return;
    if (!this.#going) this.#estimate();
    const [made, curve] = [this.#made, this.form.querySelector(".pp-curve")];
    const now = made && this.#others(made.setting);
    const isStale = Boolean(this.#file) && now.key !== made.request.key;
    const why = isStale ? `The dimmed curve was made ${outOfDate(this.view.state.manifest.controls, made.request, now)}. ` : "";
    write(this.form.querySelector(".pp-status"), why + this.#said);
    curve.hidden = !this.#file;
    curve.toggleAttribute("data-dimmed", isStale);
    this.form.ariaBusy = Boolean(this.#going);
    this.fields.save.disabled = isStale || Boolean(this.#going);
    this.fields.start.ariaDisabled = Boolean(this.#going) || !this.#values;
    this.fields.stop.hidden = !this.#going;
  }
}
