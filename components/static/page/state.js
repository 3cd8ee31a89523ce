// A tab's one state. Its controls, views, links and exports all follow from it, and hold none of
// their own. `manifest.py` describes the tab. Nothing here touches the document.
import { isDuplicate, load, store } from "./storage.js";

const MOST_UNDOS = 10;
export const pick = (values, names) => Object.fromEntries(names.map((name) => [name, values[name]]));
const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** What names a result: the settings that it was asked with, and its file. */
export const keyOf = (names, values, file) => JSON.stringify([names.map((name) => values[name]), file?.parts.map((part) => part.id)]);

export class TabState {
  constructor(manifest) {
    this.manifest = manifest;
    const stored = load(`tab:${manifest.id}`) ?? {};
    this.values = { ...manifest.opening };
    for (const name in this.values) this.values[name] = stored.values?.[name] ?? this.values[name];
    // For each kind of input, the visitor's file: its `parts`, and whether it is `active` or set aside.
    // It is `missing` if only its name is known. `swap` holds the settings for when it is the other.
    this.files = stored.files ?? {};
    this.hidden = stored.hidden ?? {}; // the values that a teacher's link fixed
    this.undos = stored.undos ?? [];
    this.touched = stored.touched ?? false; // whether the values hold any work of the visitor's
    this.tour = stored.tour ?? null; // while a lesson has the tab: the state `before`, and the controls `locked`
    this.opened = stored.opened ?? null; // a saved result
    this.runs = (!isDuplicate && stored.runs) || {}; // the last run of each view that was pressed for
    this.part = stored.part ?? "explore";
    this.subtabs = stored.subtabs ?? {};
    this.picked = stored.picked ?? {}; // the values that pictures last set
  }

  save() {
    const { manifest, ...kept } = this;
    const name = `tab:${manifest.id}`;
    if (!store(name, kept)) store(name, { ...kept, undos: [] });
  }

  /** The file that a kind of input reads now, if any. */
  file(input) {
    return this.files[input]?.active ? this.files[input] : null;
  }

  /** What a view would ask for now. Settings that apply only to a file have no say without one. */
  request({ experiment, settings, input, fileOnly }) {
    const file = structuredClone(this.file(input));
    const values = { ...pick(this.values, settings), ...pick(this.manifest.opening, file ? [] : fileOnly) };
    const request = { values, file, key: keyOf(settings, values, file) };
    if (this.opened?.experiment === experiment && this.opened.key === request.key) request.saved = this.opened.path;
    return request;
  }

  /** Whether a setting holds text that is the visitor's own, and no example. */
  isTyped(name, values = this.values) {
    const control = this.manifest.controls[name];
    return Boolean(control.private) && !control.examples.includes(values[name]);
  }

  /** Whether a setting has no effect, because a file is read in its place. */
  isVoid(name) {
    return this.manifest.inputs.some((input, index) => this.file(index) && input.voids.includes(name));
  }

  /** Whether a setting is at nothing, and waits for another that is still empty. */
  isIdle(name) {
    const other = this.manifest.shownWith[name];
    return Boolean(other) && !this.values[other] && this.values[name] === 0;
  }

  /** Whether a link or a lesson's step hides a setting's control. */
  isHidden(name) {
    return name in this.hidden || Boolean(this.tour?.locked?.includes(name));
  }

  /** The labels of the hidden controls that these values would move. */
  refused(values) {
    const moves = (name) => this.isHidden(name) && values[name] !== (this.hidden[name] ?? this.values[name]);
    return Object.keys(values).filter(moves).map((name) => this.manifest.controls[name].label);
  }

  /** Apply the visitor's change. Choosing what a file replaces sets that file aside. */
  change(values) {
    this.manifest.inputs.forEach((input, index) => input.replaces.some((name) => name in values) && this.setAside(index));
    for (const [name, causes] of Object.entries(this.manifest.clears)) {
      if (causes.some((cause) => cause in values && values[cause] !== this.values[cause])) this.values[name] = this.usual(name);
    }
    Object.assign(this.values, values);
    this.touched = true;
  }

  /** Apply a change made in a picture. Typed text that it overwrites can be brought back. */
  pickFromPicture(values) {
    const typed = (name) => this.isTyped(name) && !(name in this.manifest.clears) && values[name] !== this.values[name];
    // After several picks in a row, it is the text from before the first that comes back.
    const own = Object.keys(values).filter((name) => typed(name) && this.picked[name] !== this.values[name]);
    const endsGame = this.manifest.game.some((name) => values[name] === "" && this.values[name]);
    if (own.length || endsGame) this.#pushUndo(this.snapshot());
    this.picked = { ...this.picked, ...values };
    this.change(values);
  }

  usual(name) {
    return this.hidden[name] ?? this.manifest.opening[name];
  }

  /** Make a new upload the source. Planted errors and made-up names are switched off for it. */
  addFile(index, parts) {
    const before = this.file(index);
    if (before && !before.missing && !this.manifest.inputs[index].many) this.#pushUndo(this.snapshot());
    const own = this.#ownSettings(index);
    const { neutral } = this.manifest.inputs[index];
    const swap = before?.swap ?? Object.fromEntries(own.map((name) => [name, this.#withoutFile(index, name)]));
    this.files[index] = { parts, active: true, swap };
    if (!before?.missing) for (const name of own) if (name in this.manifest.clears) this.values[name] = this.usual(name);
    if (!before) for (const name in neutral) if (!this.isTyped(name)) this.values[name] = neutral[name];
    this.touched = true;
  }

  /** Note that the settings call for a file that is not here. */
  awaitFile(index, name) {
    const swap = Object.fromEntries(this.#ownSettings(index).map((own) => [own, this.usual(own)]));
    this.files[index] = { parts: [{ id: `missing ${name}`, name }], active: true, missing: true, swap };
  }

  removePart(index, id) {
    const file = this.files[index];
    if (!file.missing) this.#pushUndo(this.snapshot());
    if (file.parts.length > 1 && !file.missing) file.parts = file.parts.filter((part) => part.id !== id);
    else {
      this.setAside(index);
      delete this.files[index];
    }
    this.touched = true;
  }

  setAside(index) {
    if (!this.file(index)) return;
    this.#swap(index);
    if (this.files[index].missing) delete this.files[index];
  }

  useAgain(index) {
    if (this.files[index] && !this.file(index)) this.#swap(index);
    this.touched = true;
  }

  /** The settings that go with one file, and not with the built-in data. */
  #ownSettings(index) {
    const { reading, neutral } = this.manifest.inputs[index];
    const main = this.manifest.views[0].input === index ? Object.keys(this.manifest.clears) : [];
    return [...new Set([...reading, ...Object.keys(neutral), ...main])];
  }

  #withoutFile(index, name) {
    const readsTheFile = this.manifest.inputs[index].reading.includes(name);
    return readsTheFile || (this.isTyped(name) && !(name in this.manifest.clears)) ? this.usual(name) : this.values[name];
  }

  #swap(index) {
    const file = this.files[index];
    const shared = this.manifest.inputs.flatMap((other, i) => (i !== index && this.file(i) ? other.reading : []));
    for (const name in file.swap) {
      if (!shared.includes(name)) [this.values[name], file.swap[name]] = [file.swap[name], this.values[name]];
    }
    file.active = !file.active;
  }

  /** A preset puts the main views back to their usual settings, but for typed text and a game. */
  applyPreset(values) {
    const main = this.manifest.views.filter((view) => view.place === "explore");
    const kept = (name) => this.manifest.game.includes(name) || (this.isTyped(name) && !(name in this.manifest.clears));
    this.#replacing(() => {
      for (const { input } of main) this.setAside(input);
      const reaches = (name) => name in values || main.some((view) => view.settings.includes(name));
      this.manifest.inputs.forEach((input, index) => Object.keys(input.neutral).some(reaches) && this.setAside(index));
      const inUse = this.manifest.inputs.flatMap((_, index) => (this.file(index) ? this.#ownSettings(index) : []));
      for (const name of main.flatMap((view) => view.settings)) {
        if (!kept(name) && !inUse.includes(name)) this.values[name] = this.usual(name);
      }
      this.change(values);
    });
  }

  /** Set every file aside, and every setting to its usual value or else to one of `values`. */
  startOver(values = {}) {
    this.#replacing(() => this.#startOver(values));
    this.opened = null;
  }

  #startOver(values) {
    this.manifest.inputs.forEach((_, index) => this.setAside(index));
    this.values = { ...this.manifest.opening, ...this.hidden, ...values };
  }

  /** Give one view these settings and this file, leaving the rest of the tab as it is. */
  adopt(view, values, file) {
    this.#replacing(() => {
      this.setAside(view.input);
      if (typeof file === "string") this.awaitFile(view.input, file);
      else if (file) this.files[view.input] = structuredClone(file);
      const applies = (name) => name in values && (file || !view.fileOnly.includes(name));
      for (const name of view.settings.filter(applies)) this.values[name] = values[name];
    });
  }

  /** Show a lesson's step, perhaps with its file as an input's index and a part. Only it moves hidden controls. */
  turnTo(values, locked, file) {
    const before = this.tour?.before ?? this.snapshot();
    const show = () => {
      this.#dropLessonFiles();
      this.#startOver(values);
      if (file) this.files[file[0]] = { parts: [file[1]], active: true, swap: {}, ofLesson: true };
    };
    if (this.tour && this.touched && this.#holdsMoreThan(before)) this.#replacing(show);
    else show();
    [this.touched, this.opened, this.tour] = [false, null, { before, locked }];
  }

  #dropLessonFiles() {
    for (const index in this.files) if (this.files[index].ofLesson) delete this.files[index];
  }

  /** Leave a lesson for the state that it began from. */
  endTour() {
    if (!this.tour) return;
    const { before } = this.tour;
    if (this.touched && this.#holdsMoreThan(before)) this.#pushUndo(this.snapshot());
    this.#dropLessonFiles();
    this.#restore(before);
    this.tour = null;
  }

  #holdsMoreThan(snapshot) {
    return this.lostBy(this.snapshot(), snapshot) !== "settings";
  }

  snapshot() {
    return structuredClone({ values: this.values, files: this.files, touched: this.touched });
  }

  #restore(snapshot) {
    const { values, files, touched } = structuredClone(snapshot);
    for (const name in this.values) this.values[name] = values[name] ?? this.values[name];
    const aside = Object.entries(this.files).filter(([, file]) => !file.active);
    this.files = { ...Object.fromEntries(aside), ...files };
    this.touched = touched;
  }

  /** Make a change that overwrites the visitor's work, and keep a way back to that work. */
  #replacing(change) {
    const before = this.snapshot();
    change();
    const differs = !same([before.values, before.files], [this.values, this.files]);
    if (differs && (before.touched || this.lostBy(before, this) !== "settings")) this.#pushUndo(before);
    this.touched = before.touched && !differs;
  }

  #pushUndo(snapshot) {
    const others = this.undos.filter((other) => !same([other.values, other.files], [snapshot.values, snapshot.files]));
    this.undos = [...others, snapshot];
    if (this.undos.length <= MOST_UNDOS) return;
    // Mere settings are forgotten before any text, file or game.
    this.undos.splice(Math.max(this.undos.findIndex((one) => this.lostBy(one, snapshot) === "settings"), 0), 1);
  }

  /** Bring back the last work that was overwritten. Pressing on goes round all of it. */
  undo() {
    this.endTour();
    const [now, wanted] = [this.snapshot(), this.nextUndo];
    if (!wanted) return;
    this.undos = this.undos.filter((one) => one !== wanted);
    if (now.touched) this.undos.unshift(now);
    this.#restore({ ...wanted, touched: true });
  }

  get nextUndo() {
    return this.undos.findLast((one) => !same([one.values, one.files], [this.values, this.files]));
  }

  /** The dearest thing that `earlier` has and `later` lacks: its text, file, game or settings. */
  lostBy(earlier, later) {
    const differs = (name) => earlier.values[name] !== later.values[name];
    const ids = (file) => (file?.active && !file.missing ? file.parts.map((part) => part.id) : null);
    if (Object.entries(earlier.files).some(([i, file]) => ids(file) && !same(ids(file), ids(later.files[i])))) return "file";
    if (Object.keys(this.values).some((name) => differs(name) && this.isTyped(name, earlier.values))) return "text";
    const [moves] = this.manifest.game;
    return moves && earlier.values[moves] && this.manifest.game.some(differs) ? "game" : "settings";
  }
}
