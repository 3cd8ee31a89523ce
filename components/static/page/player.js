// Plays one lesson at a time, be it a tab's tour or a teacher's. `lessons.py` describes the lesson, and
// `cards.js` draws it. A student's name and answers stay in this browser tab.
import * as cards from "./cards.js";
import { asFile, notify, save } from "./elements.js";
import { standIn } from "./files.js";
import { plainName, pickedBy } from "./names.js";
import { currentTab, open } from "./navigation.js";
import { call } from "./server.js";
import { keyOf, pick } from "./state.js";
import { load, store } from "./storage.js";

let lesson = load("lesson");
// `place` is a step's index, "cover" or "recap". `tab` is the tab that the step has taken over, if it
// still has, and `key` names the result that the step is about. `game` holds the settings with which a
// game in its view starts. `work` has an entry for each step.
let at = lesson && load("place");
let turns = 0;
let awaitsLayout = false; // whether pictures that are still to be drawn will move the step's own

const step = () => lesson?.steps[at?.place];
const entry = () => (at.work[at.place] ??= {});
const workKey = () => `work:${lesson.digest}:${plainName(at.name)}`;
const partOf = (name) => standIn(`${lesson.digest} ${name}`, asFile({ name, ...lesson.files[name] }));
for (const name in lesson?.files ?? {}) partOf(name);

function keep() {
  store("place", at);
  if (at?.name && !at.isPreview) store(workKey(), { place: step() ? at.place : 0, work: at.work });
}

/** Start a lesson: at its cover if it asks for a name, and else at a step. */
export function begin(played, { place = 0, isPreview = false } = {}) {
  const name = at?.name && lesson.digest === played.digest && !at.isPreview ? at.name : "";
  [lesson, at] = [played, { place: "cover", work: [], name: isPreview ? "Preview" : name, isPreview, tab: null }];
  if (!store("lesson", lesson) && lesson.handIn) notify("This browser has no room to keep the lesson, so a reload would close it.");
  if (name) at.work = load(workKey())?.work ?? [];
  return lesson.handIn && !isPreview ? refresh(true) : turnTo(place);
}

/** Start the lesson that a call gives: one that is served, or an uploaded one. */
export async function beginWith(fields) {
  const answer = await call("play_lesson", fields);
  if (answer.fault) notify(`The lesson was not opened. ${answer.fault}`);
  else await begin(answer.lesson);
}

function takeOver(tab) {
  const [{ view, start, change, personal, controls, file }, { state }] = [step(), tab];
  const { spec } = tab.view(view);
  const locked = Object.keys(state.values).filter((name) => name in personal || (controls && !controls.includes(name)));
  const isRevealed = !cards.predicts(step()) || entry().given;
  state.turnTo({ ...start, ...(isRevealed && change), ...pickedBy(at.name, personal) }, locked, file && [spec.input, partOf(file)]);
  const game = state.manifest.game.every((name) => spec.settings.includes(name)) ? state.manifest.game : [];
  Object.assign(at, { tab: tab.id, key: isRevealed ? state.request(spec).key : null, game: pick(state.values, game) });
  Object.assign(state.values, entry().game?.values);
}

export async function turnTo(place) {
  const turn = ++turns;
  if (!lesson.steps[place] && !lesson.handIn) return close();
  if (!lesson.handIn && place !== at.place) at.work = [];
  Object.assign(at, { place: lesson.steps[place] ? place : "recap", tab: null });
  if (!step()) return refresh(true);
  await open(step().tab, (tab) => turn === turns && takeOver(tab));
  if (turn !== turns || currentTab()?.id !== at.tab) return;
  cards.reveal(currentTab(), step());
  awaitsLayout = lacksPictures(currentTab());
}

const lacksPictures = ({ element }) => Boolean(element.querySelector('[data-state="loading"][data-blank]'));

function close() {
  turns++;
  [lesson, at] = [null, null];
  store("lesson", null);
  refresh();
  currentTab()?.element.querySelector(".pp-start")?.focus();
}

/** Show how the lesson stands, also where no tab is open. */
function refresh(focuses = false) {
  if (currentTab()) currentTab().update();
  else show(null);
  if (focuses) cards.focusCover();
}

/** Before a tab is shown: give it back if the lesson has moved on, and let go of it if it has. */
export function reconcile({ id, state }) {
  if (state.tour && at?.tab !== id) state.endTour();
  if (state.tour || at?.tab !== id) return;
  at.tab = null;
  if (lesson.handIn) return;
  [lesson, at] = [null, null];
  store("lesson", null);
}

/** Keep the step's result for the hand-in, or the game that the student has played from there. */
function noteResult({ element, request, shown }) {
  const [{ settings, metrics }, sentence] = [shown.picture, element.querySelector(".pp-sentence").textContent];
  if (request.key === at.key) Object.assign(entry(), { result: { settings, metrics, sentence }, game: null });
  else entry().game = { sentence, values: pick(request.values, Object.keys(at.game)) };
}

/** After a tab is shown, or Home: note the step's result if it is there, and draw the lesson. */
export function show(tab) {
  const holds = Boolean(tab) && at?.tab === tab.id;
  const view = holds && tab.view(step().view);
  const hasMoved = holds && keyOf(view.spec.settings, { ...view.request.values, ...at.game }, view.request.file) !== at.key;
  if (holds && !hasMoved && view.element.dataset.state === "current" && view.shown.picture.origin !== "saved") noteResult(view);
  if (tab) cards.showStep(tab, holds && { lesson, place: at.place, entry: entry(), hasMoved });
  if (holds && awaitsLayout && !lacksPictures(tab)) cards.scrollToStep(tab, step());
  awaitsLayout &&= holds && lacksPictures(tab);
  cards.showCover(at && !step() && { lesson, ...at });
  document.getElementById("pp-resume").hidden = !(step() && lesson.handIn && at.tab !== currentTab()?.id);
  document.documentElement.classList.toggle("pp-playing", Boolean(at) && (!step() || at.tab === currentTab()?.id));
  keep();
}

/** Leave the cover or the recap, as when another tab is chosen. The work is kept. */
export function leaveCover() {
  if (at && !step()) close();
}

function handIn() {
  const steps = lesson.steps.map((one, i) => ({ answer: cards.answerOf(one, at.work[i]), result: at.work[i]?.result ?? null }));
  const content = { hand_in_format: 1, lesson: lesson.title, digest: lesson.digest, name: at.name, steps };
  save({ name: `${plainName(at.name).replace(/[^\p{L}\p{N}]+/gu, "-")}-hand-in.json`, text: JSON.stringify(content, null, 1) });
}

export const actions = {
  startTour: (_, tab) => begin(tab.state.manifest.tour),
  previousStep: () => turnTo(at.place - 1),
  nextStep: () => turnTo(at.place + 1),
  toStep: ({ value }) => turnTo(+value),
  resume: () => turnTo(at.place),
  closeTour: close,
  handIn,
  forget() {
    store(workKey(), null);
    close();
  },
  guess({ value }) {
    if (entry().given) return;
    Object.assign(entry(), { answer: value, given: true });
    turnTo(at.place);
  },
};

/** Keep a typed answer at every key, so that nothing is lost by going on. */
export function typed({ value }) {
  Object.assign(entry(), { answer: value, given: false });
  refresh();
}

/** Take a name from the cover, or a typed answer as given. */
export function submit(form) {
  if (form.elements.student) {
    at.name = form.elements.student.value.replace(/[\s\p{Cc}]+/gu, " ").trim();
    const kept = load(workKey()) ?? { place: 0, work: [] };
    at.work = kept.work;
    return turnTo(kept.place);
  }
  entry().given = true;
  return cards.predicts(step()) ? turnTo(at.place) : refresh();
}
