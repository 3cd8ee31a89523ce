// What each button `data-does`, and what choosing or dropping a file does.
import * as authoring from "./authoring.js";
import { measureScreen, notify, quoted, save } from "./elements.js";
import * as files from "./files.js";
import { follow, open, openBy, project, tabOf } from "./navigation.js";
import * as pins from "./pins.js";
import * as player from "./player.js";
import * as preview from "./preview.js";
import { call, upload } from "./server.js";
import * as sharing from "./sharing.js";
import * as snapshots from "./snapshots.js";

const inputOf = (element) => +element.closest("[data-input]").dataset.input;

/** Wrap a change of a tab's state, so that the tab then shows it. */
const changing = (change) => (button, tab, view) => {
  change(tab.state, button, tab, view);
  tab.update();
};

const ACTIONS = {
  ...player.actions,
  ...authoring.actions,
  open: openBy,
  project: () => project(),
  reload: () => location.reload(),
  dismiss: (button) => button.parentElement.remove(),
  go: (button, tab) => tab.go(button.dataset.place ?? button.value),

  run: (button, _, view) => button.ariaDisabled !== "true" && view.press(),
  stop: (_button, _tab, view) => view.stop(),
  sweep: (_button, _tab, view) => view.sweep.toggle(),
  pin: (_button, _tab, view) => pins.pin(view),
  unpin: (button, _, view) => pins.unpin(view, button.closest(".pp-pin")),
  menu(button, _, view) {
    snapshots.offer(view);
    button.nextElementSibling.hidden = false;
    button.ariaExpanded = true;
  },
  export: (button, _, view) => view.export(button.textContent),
  savePicture: (button, _, view) => snapshots.savePicture(view, +button.value, button.textContent),
  revert: changing((state, _button, tab, { spec, earlier }) => {
    if (!tab.allows(earlier.request.values)) return;
    state.endTour();
    state.adopt(spec, earlier.request.values, earlier.request.file);
  }),
  async handOver(_, tab, view) {
    const [file, target] = [await view.fetchFile("hand_over"), tab.view(view.spec.handsTo)];
    if (!file) return;
    await files.add(tab, target.spec.input, [new File([file.text], file.name)]);
    tab.reveal(target);
  },

  preset: changing((state, { value }, tab) => {
    if (!tab.allows(state.manifest.presets[value])) return;
    state.endTour();
    state.applyPreset(state.manifest.presets[value]);
  }),
  reset: changing((state) => {
    state.endTour();
    state.startOver();
  }),
  undo: changing((state) => state.undo()),
  empty: changing((state, button) => state.pickFromPicture({ [button.closest("[data-setting]").dataset.setting]: "" })),

  choose: (button) => button.nextElementSibling.click(),
  chooseFor: ({ value }, tab) => tab.element.querySelector(`[data-input="${value}"] [type=file]`).click(),
  setAside: changing((state, { value }) => state.setAside(+value)),
  useAgain: changing((state, { value }) => state.useAgain(+value)),
  removeFile: changing((state, button) => state.removePart(inputOf(button), button.value)),
  async template(button, tab) {
    const answer = await call("template", { experiment: tab.views.find(({ spec }) => spec.input === inputOf(button)).name });
    if (answer.fault) notify(answer.fault);
    else save(answer);
  },

  share(_, tab) {
    const box = Object.assign(tab.element.querySelector(".pp-share"), { hidden: false });
    const address = sharing.show(box, tab.state);
    // Browsers may refuse, over plain HTTP above all, and so the box shows the link as well.
    navigator.clipboard?.writeText(address).catch(() => {});
  },
  unshare(button, tab) {
    button.closest(".pp-share").hidden = true;
    tab.element.querySelector('.pp-head [data-does="share"]').focus();
  },
  enlarge(button) {
    button.classList.toggle("pp-large");
    measureScreen();
  },
};

/** Upload a file that is read once, and make a call about it. A failure is told, and gives null. */
async function readFile(file, name, fields) {
  const path = await upload(file).catch((error) => notify(error.message));
  const answer = path && (await call(name, { saved: { path }, ...fields }));
  if (answer?.fault) notify(`${quoted(file.name)} was not opened. ${answer.fault}`);
  return answer && !answer.fault ? { ...answer, path } : null;
}

async function openResult(file) {
  const saved = await readFile(file, "reopen");
  if (!saved) return;
  let view;
  await open(saved.tab, (tab) => {
    const { state } = tab;
    view = tab.view(saved.experiment);
    state.endTour();
    state.adopt(view.spec, saved.values, saved.file);
    state.opened = { experiment: saved.experiment, path: saved.path, key: state.request(view.spec).key };
  });
  view.tab.reveal(view);
}

async function openLesson(file, toEdit) {
  const answer = await readFile(file, toEdit ? "edit_lesson" : "play_lesson");
  if (answer) (toEdit ? authoring.edit : player.begin)(answer.lesson);
}

async function fillSetting(field, file) {
  const [tab, name] = [tabOf(field), field.closest("[data-setting]").dataset.setting];
  const answer = await readFile(file, "text_of", { tab: tab.id, text: name });
  if (!answer) return;
  tab.state.pickFromPicture({ [name]: answer.value });
  tab.update();
}

function chosen(field) {
  const picked = [...field.files];
  field.value = ""; // so that the same file can be chosen again
  if (!picked.length) return;
  if (field.id === "pp-opener") openResult(picked[0]);
  else if (field.matches("#pp-lesson-opener, #pp-draft-opener")) openLesson(picked[0], field.id === "pp-draft-opener");
  else if (field.matches("[data-fills]")) fillSetting(field, picked[0]);
  else files.add(tabOf(field), inputOf(field), picked);
}

function closeMenus() {
  const opened = [...document.querySelectorAll('[data-does="menu"][aria-expanded="true"]')];
  for (const button of opened) {
    if (button.parentElement.contains(document.activeElement)) button.focus();
    button.nextElementSibling.hidden = true;
    button.ariaExpanded = false;
  }
  return opened;
}

export function listen(root) {
  root.addEventListener("click", (event) => {
    const [button, link] = [event.target.closest("[data-does]"), event.target.closest('a[href^="?tab="], a[href^="?lesson="]')];
    const closed = closeMenus();
    // The second click of a double click on Run must not answer the question that the first raised.
    if (event.detail > 1 && button?.dataset.does === "run") return;
    if (button && !closed.includes(button)) ACTIONS[button.dataset.does](button, tabOf(button), tabOf(button)?.viewOf(button));
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    follow(link.getAttribute("href")).then(() => scrollTo(0, 0));
  });
  root.addEventListener("input", ({ target }) => {
    if (target.type !== "file" && target.closest("[data-setting]")) tabOf(target).edit(target);
    else if (target.matches('.pp-answer [name="answer"]')) player.typed(target);
  });
  root.addEventListener("submit", (event) => {
    if (!event.target.matches(".pp-answer")) return;
    event.preventDefault();
    player.submit(event.target);
  });
  root.addEventListener("change", ({ target }) => {
    if (target.type === "file") chosen(target);
    else if (target.matches("[data-setting] [type=number]") && tabOf(target).views[0].spec.prepared) tabOf(target).edit(target, true);
    else if (target.matches("[data-names]")) preview.choose(tabOf(target), target);
    else if (target.closest(".pp-embedding")) tabOf(target).update();
    else if (target.closest(".pp-share")) ACTIONS.share(target, tabOf(target));
  });
  root.addEventListener("dragover", (event) => event.target.closest("[data-input]") && event.preventDefault());
  root.addEventListener("drop", (event) => {
    const { target, dataTransfer } = event;
    if (!target.closest("[data-input]") || !dataTransfer.files.length) return;
    event.preventDefault();
    files.add(tabOf(target), inputOf(target), [...dataTransfer.files]);
  });
  root.addEventListener("keydown", ({ key, target }) => {
    if (key === "Escape") document.querySelector(".pp-large")?.click();
    if (key === "Escape") closeMenus();
    const neighbour = { ArrowLeft: target.previousElementSibling, ArrowRight: target.nextElementSibling }[key];
    if (target.role === "tab") neighbour?.focus();
  });
}
