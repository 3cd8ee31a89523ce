// One paper's tab. Whatever changes its state calls `update`, which shows that state everywhere.
import * as controls from "./controls.js";
import * as editors from "./editors.js";
import { notify, write } from "./elements.js";
import * as files from "./files.js";
import { plotWaiting } from "./panels.js";
import * as pins from "./pins.js";
import * as player from "./player.js";
import * as preview from "./preview.js";
import { call } from "./server.js";
import * as sharing from "./sharing.js";
import { mark, snap } from "./snapping.js";
import { TabState } from "./state.js";
import { View } from "./view.js";

export class Tab {
  #article = null;
  #places = "";

  /** `onUpdate` is told of every change, to keep the address bar in step. */
  constructor(element, manifest, onUpdate) {
    Object.assign(this, { element, onUpdate, id: manifest.id, state: new TabState(manifest) });
    this.views = manifest.views.map((spec) => new View(this, spec));
    this.views.forEach(pins.restore);
    mark(this);
  }

  view(experiment) {
    return this.views.find((view) => view.name === experiment);
  }

  /** The view that an element is part of. A pin's copy of a picture is part of none. */
  viewOf(element) {
    return element.closest(".pp-pinned") ? undefined : this.views.find((view) => view.element.contains(element) || view.more?.contains(element));
  }

  update(gesture) {
    const { state, element } = this;
    player.reconcile(this);
    this.#showPlace();
    for (const control of element.querySelectorAll("[data-setting]")) {
      const name = control.dataset.setting;
      control.hidden = state.isHidden(name) || state.isIdle(name);
      controls.show(control, state.manifest.controls[name], state.values[name], state.isVoid(name));
    }
    editors.show(element, state);
    for (const box of element.querySelectorAll("[data-input]")) files.show(box, state.files[box.dataset.input]);
    preview.show(this);
    for (const field of element.querySelectorAll("[data-sets]")) (field.closest("label") ?? field).hidden = state.isHidden(field.name);
    const [undo, earlier] = [element.querySelector(".pp-undo"), !state.tour && state.nextUndo];
    undo.hidden = !earlier;
    if (earlier) write(undo, `Bring back my ${state.lostBy(earlier, state)}`);
    for (const box of element.querySelectorAll(".pp-controls, .pp-fold:has(> .pp-grid)")) box.hidden = !box.querySelector("[data-setting]:not([hidden])");
    for (const about of element.querySelectorAll(".pp-built-in")) about.hidden = Boolean(state.file(this.views.at(-1).spec.input));
    sharing.show(element.querySelector(".pp-share"), state);
    for (const view of this.views) view.sync(gesture);
    player.show(this);
    state.save();
    this.onUpdate(this);
  }

  #showPlace() {
    const { part, subtabs } = this.state;
    const first = this.element.querySelector(`[data-place^="${part}:"]`)?.dataset.place ?? `${part}:0`;
    const places = [part, subtabs[part] ?? first];
    if (["claims", "how"].includes(part)) this.#article ??= this.#loadArticle();
    if (this.#places === `${places} ${this.element.hidden}`) return;
    this.#places = `${places} ${this.element.hidden}`;
    this.element.dataset.part = part;
    for (const block of this.element.querySelectorAll("[data-in]")) {
      block.hidden = !block.dataset.in.split(" ").some((place) => places.includes(place));
    }
    for (const button of this.element.querySelectorAll("[data-place]")) button.ariaSelected = places.includes(button.dataset.place);
    plotWaiting(this.element);
  }

  async #loadArticle() {
    const article = await call("article", { tab: this.id });
    if (article.fault) return notify(article.fault);
    for (const holder of this.element.querySelectorAll("[data-article]")) holder.innerHTML = article[holder.dataset.article];
  }

  /** Open a part, such as "claims", or one of a part's sub-tabs, such as "data:1". */
  go(place) {
    const [part, subtab] = place.split(":");
    this.state.part = part;
    if (subtab) this.state.subtabs[part] = place;
    this.update();
  }

  showPlaceOf(view) {
    if (!view.visible) this.go(view.spec.place);
  }

  reveal(view) {
    this.showPlaceOf(view);
    view.unfold();
    view.element.scrollIntoView({ behavior: "smooth", block: "nearest" });
  }

  /** Say whether values may be set. A link may have fixed some, and then the visitor is told. */
  allows(values) {
    const refused = this.state.refused(values);
    if (refused.length) notify(`${this.state.tour?.locked?.length ? "This step" : "The link that you opened"} keeps this as it is: ${refused.join(", ")}.`);
    return !refused.length;
  }

  /** Take the values that a control has set. A number is left as it is while it is being typed. */
  change(source, values, gesture) {
    const before = { ...this.state.values };
    this.state.change(values);
    if (source.type !== "number" || gesture !== "typing") snap(this, source, Object.keys(values), before);
    this.update(gesture);
  }

  /** Take the value of a control's field. It is `final` when the field is left. */
  edit(field, final = false) {
    const name = field.closest("[data-setting]").dataset.setting;
    const gesture = final ? undefined : { range: "dragging", number: "typing", text: "typing", textarea: "typing" }[field.type];
    this.change(field, { [name]: controls.read(this.state.manifest.controls[name], field) }, gesture);
  }

  /** Take values from an element of a picture, and say whether they were taken. */
  setFrom(source, given) {
    const view = this.viewOf(source);
    const declared = this.state.manifest.controls;
    const known = Object.entries(given).filter(([name]) => name in declared);
    const values = Object.fromEntries(known.map(([name, value]) => [name, controls.coerce(declared[name], value)]));
    if (!view || !this.allows(values)) {
      view?.redraw();
      return false;
    }
    const before = { ...this.state.values };
    this.state.pickFromPicture(values);
    snap(this, source, Object.keys(values), before);
    this.update();
    return true;
  }
}
