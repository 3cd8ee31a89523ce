// The editor in which a teacher writes a lesson. Its draft has the fields of the lesson's file, and stays
// in this browser until it is discarded. The server checks it whenever it is previewed or saved.
import { asFile, button, make, notify, quoted, save } from "./elements.js";
import { standIn, uploadAgain } from "./files.js";
import { open, page, tabOf } from "./navigation.js";
import { begin } from "./player.js";
import { call } from "./server.js";
import { fieldOf, stepForm } from "./step_form.js";
import { load, loadLasting, store, storeLasting } from "./storage.js";

const blank = () => ({ lesson_format: 1, title: "", steps: [], files: {} });
let draft = loadLasting("draft") ?? blank();
let discarded = null;
let opened = null; // the step whose form is unfolded
let renders = 0;

const box = () => document.getElementById("pp-editor");
const tabFor = async (step) => tabOf(await page(step.view.split(".")[0]));

function keep() {
  if (!storeLasting("draft", draft)) notify("This browser has no room to keep the draft. Save the lesson before you reload.");
}

/** The draft as a lesson's fields. A step's `seen` metrics only fill the editor's menus. */
function written() {
  const steps = draft.steps.map(({ seen, kind, ...step }) => step);
  const files = Object.entries(draft.files ?? {}).filter(([name]) => steps.some((step) => step.file === name));
  return { ...draft, title: draft.title || "My lesson", steps, files: Object.fromEntries(files) };
}

async function render(focus) {
  const turn = ++renders;
  const tabs = await Promise.all(draft.steps.map(tabFor));
  if (turn !== renders) return;
  const tool = (does, text, value = "") => button(does, text, value, "pp-tool");
  const item = (step, i) => {
    const summary = make("summary");
    const changed = (again) => {
      summary.textContent = `Step ${i + 1}: ${step.title || tabs[i].view(step.view).spec.title}`;
      keep();
      if (again) render(again);
    };
    const moves = [...(i ? [tool("moveStepUp", "Move up", i)] : []), ...(draft.steps[i + 1] ? [tool("moveStepUp", "Move down", i + 1)] : [])];
    const tools = make("div", { className: "pp-bar" }, tool("previewStep", "Preview this step", i), ...moves, tool("deleteStep", "Delete this step", i));
    const fold = make("details", { open: step === opened }, summary, stepForm(step, i, tabs[i], changed), tools);
    summary.onclick = () => (opened = fold.open ? null : step);
    changed();
    return make("li", {}, fold);
  };
  const hint = "Go to any tab, set its controls, and press “Add this view as a step” under its picture.";
  box().replaceChildren(
    make("h2", {}, "Your lesson"),
    make("div", { className: "pp-fields" }, fieldOf(draft, "title", "The lesson's title", keep), fieldOf(draft, "minutes", "Minutes", keep, { type: "number", min: 0, step: 1 })),
    make("ol", {}, ...draft.steps.map(item)),
    make("p", { className: "pp-small" }, hint),
    make(
      "div",
      { className: "pp-bar" },
      ...(draft.steps.length ? [button("saveLesson", "Save the lesson", "teacher", "pp-run"), tool("saveLesson", "Save the students' copy", "students"), tool("previewStep", "Preview it all", 0)] : []),
      tool("choose", "Edit a saved lesson"),
      make("input", { type: "file", id: "pp-draft-opener", hidden: true, ariaLabel: "A lesson to edit" }),
      ...(draft.steps.length ? [tool("discardDraft", "Discard the draft")] : []),
      ...(discarded ? [button("restoreDraft", "Bring back what was there", "", "pp-undo")] : []),
      tool("stopWriting", "Close the editor"),
    ),
  );
  if (focus) box().querySelector(`details[open] [name="${focus}"]`)?.focus();
}

function setWriting(on) {
  store("writing", on);
  box().hidden = !on;
  document.documentElement.classList.toggle("pp-writing", on);
  return on && render();
}

export const start = () => setWriting(Boolean(load("writing")));

/** Change the draft in a way that loses work, and keep a way back. */
function replace(next) {
  [discarded, draft] = [draft.steps.length ? structuredClone(draft) : null, next];
  keep();
  return render();
}

export const edit = (lesson) => replace({ ...blank(), ...lesson });

/** Copy a view's upload into the draft, and give its name there. It is null if that failed. */
async function attach(view) {
  const { values, file } = view.request;
  const send = () => call("attach", { experiment: view.name, values, files: file.parts });
  let answer = await send();
  if (answer.expired && (await uploadAgain(view.state, view.spec.input, file))) answer = await send();
  if (answer.fault) return notify(`The step was not made. ${answer.fault}`) ?? null;
  let name = answer.name;
  for (let i = 2; draft.files[name] && JSON.stringify(draft.files[name]) !== JSON.stringify(answer.content); i++) name = `${i} ${answer.name}`;
  draft.files[name] = answer.content;
  return name;
}

/** What a step takes from a view as it stands, or null if that cannot be used. */
async function captured(view) {
  if (view.element.dataset.state === "error") return notify("The step was not made, since the view shows an error.") ?? null;
  const [start, seen] = [view.request.values, view.element.dataset.state === "current" ? view.shown.picture.metrics : {}];
  const file = view.request.file ? await attach(view) : "";
  return file === null ? null : { start, file, seen };
}

async function send(name, fields) {
  const answer = await call(name, { draft: written(), ...fields });
  if (answer.fault) notify(answer.fault);
  return answer.fault ? null : answer;
}

export const actions = {
  write: () => setWriting(true).then(() => box().querySelector("input").focus()),
  stopWriting: () => setWriting(false),
  async addStep(_button, _tab, view) {
    const taken = await captured(view);
    if (!taken) return;
    draft.steps.push((opened = { view: view.name, ...taken }));
    await render("title");
  },
  async retakeStep({ value }) {
    const step = draft.steps[value];
    Object.assign(step, await captured((await tabFor(step)).view(step.view)));
    render();
  },
  async takeChange({ value }) {
    const step = draft.steps[value];
    const view = (await tabFor(step)).view(step.view);
    const moved = Object.entries(view.request.values).filter(([name, now]) => now !== step.start[name] && !(name in (step.personal ?? {})));
    if (!moved.length) return notify(`The controls are at the step's start. Move one in ${quoted(view.spec.title)} first.`);
    step.change = Object.fromEntries(moved);
    render();
  },
  async showStep({ value }) {
    const step = draft.steps[value];
    const parts = step.file && [standIn(`draft ${step.file}`, asFile({ name: step.file, ...draft.files[step.file] }))];
    await open(step.view.split(".")[0], (tab) => tab.state.adopt(tab.view(step.view).spec, step.start, parts ? { parts, active: true, swap: {} } : null));
    const tab = await tabFor(step);
    tab.reveal(tab.view(step.view));
  },
  moveStepUp({ value }) {
    draft.steps.splice(value - 1, 0, ...draft.steps.splice(value, 1));
    render();
  },
  deleteStep: ({ value }) => replace({ ...draft, steps: draft.steps.filter((_, i) => i !== +value) }),
  discardDraft: () => replace(blank()),
  restoreDraft: () => replace(discarded),
  async previewStep({ value }) {
    const answer = await send("play_lesson", { draft: { ...written(), practice: true } });
    if (answer) begin(answer.lesson, { place: +value, isPreview: true });
  },
  async saveLesson({ value }) {
    const file = await send("save_lesson", { text: value });
    if (file) save(file);
  },
};
