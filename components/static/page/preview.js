// The first rows of a visitor's table as the engine will use them, which `preview.py` writes.
import { make } from "./elements.js";
import { call } from "./server.js";
import { keyOf } from "./state.js";

const TYPING_PAUSE_MS = 150;

/** Bring each preview on show into step with its file and the settings that say how to read it. */
export function show(tab) {
  const { state } = tab;
  for (const box of tab.element.querySelectorAll("[data-preview]")) {
    const index = +box.dataset.preview;
    const file = state.file(index);
    const names = state.manifest.inputs[index].previewedBy;
    box.hidden = !file || Boolean(file.missing);
    // A file that is uploaded again keeps its id and has a new path.
    const key = box.hidden ? null : keyOf(names, state.values, file) + file.parts.map((part) => part.path);
    if (key !== box.key) {
      if (file?.parts[0].id !== box.fileId) box.replaceChildren();
      Object.assign(box, { key, fileId: file?.parts[0].id, asked: false });
    }
    box.ariaBusy = Boolean(key) && box.shown !== key;
    if (!key) box.shown = null;
    else if (!box.asked && !box.closest(".pp-block").hidden) load(tab, box, index, names);
  }
}

async function load(tab, box, index, names) {
  const { key } = Object.assign(box, { asked: true, shown: null, ariaBusy: true });
  await new Promise((wake) => setTimeout(wake, TYPING_PAUSE_MS));
  if (box.key !== key) return;
  const { state } = tab;
  const { experiment } = state.manifest.views.find((view) => view.input === index);
  const values = Object.fromEntries(names.map((name) => [name, state.values[name]]));
  const files = state.file(index).parts.map(({ path }) => ({ path }));
  const answer = await call("preview", { experiment, values, files }, () => box.key === key);
  if (box.key !== key || !answer) return;
  const focused = box.contains(document.activeElement) && document.activeElement.ariaLabel;
  if (answer.fault) box.replaceChildren(make("p", { className: "pp-error" }, answer.fault));
  else box.innerHTML = answer.html;
  // The controls that answer a question, or mend a fault, are in the fold under the preview.
  if (box.querySelector("[data-question], h4 + .pp-error")) box.nextElementSibling.open = true;
  [...box.querySelectorAll("select")].find((menu) => menu.ariaLabel === focused)?.focus();
  Object.assign(box, { shown: key, ariaBusy: false });
}

/** Take the choice of a menu. Another sheet has other columns, so those are found afresh. */
export function choose(tab, menu) {
  const { state } = tab;
  const box = menu.closest("[data-preview]");
  const name = menu.dataset.names;
  const others = name === "sheet" ? [...box.querySelectorAll("select")].map((other) => other.dataset.names) : [];
  const values = { ...Object.fromEntries(others.map((other) => [other, state.usual(other)])), [name]: menu.value };
  if (tab.allows(values)) state.change(values);
  box.key = null; // so that the menus are written again, even if no setting has changed
  tab.update();
}
