// Draws a lesson for `player.js`: a step's card, the cover that asks for a name, and the recap.
import { button, fill, make, write } from "./elements.js";

const USUAL_TOLERANCE = 0.05; // as in `marking.py`
const GROUPED = String.raw`[1-9]\d{0,2}(,\d{3})+(\.\d*)?`;
const NUMBER = String.raw`\s*[+\-−]?(\d+[.,]?\d*|[.,]\d+|${GROUPED})([eE][+\-]?\d+)?\s*%?\s*`;

const changes = (step) => Object.keys(step.change).length > 0;
/** Whether a step's answer is given before its result is seen, and then stands. */
export const predicts = (step) => step.kind === "choice" || changes(step);
export const answerOf = (step, entry) => (predicts(step) && !entry?.given ? "" : (entry?.answer ?? ""));

/** A step's right number, which is NaN if it is unknown, and how far an answer may be from it. */
export function rightNumber(step, metrics) {
  const key = step.answer ?? (metrics?.[step.metric] ?? NaN) * (step.percent ? 100 : 1);
  return { key, tolerance: step.tolerance ?? USUAL_TOLERANCE * Math.abs(key) };
}

/** All that a typed number can mean, as in `marking.py`. */
function readings(typed, inPercent) {
  const digits = typed.replace("%", "").replace("−", "-").trim();
  const found = [+digits.replace(",", "."), ...(new RegExp(`^[+-]?${GROUPED}$`).test(digits) ? [+digits.replaceAll(",", "")] : [])];
  return typed.includes("%") && !inPercent ? [...found, ...found.map((value) => value / 100)] : found;
}

/** Say whether an answer is right, if the lesson came with its key. */
function verdict(step, { answer = "", result }) {
  if (step.kind === "choice") return step.answer === null ? "" : answer === step.answer ? "Right." : `Not quite. ${step.answer}.`;
  const { key, tolerance } = rightNumber(step, result?.metrics);
  if (Number.isNaN(key)) return "";
  const allowed = tolerance + 1e-9 * (1 + Math.abs(key));
  return readings(answer, step.percent).some((given) => Math.abs(given - key) <= allowed) ? "Right." : `Not quite. It is ${+key.toPrecision(4)}.`;
}

function choices(step) {
  const options = step.options.map((option) => button("guess", option, option, ""));
  if (step.answer !== null) for (const option of options) option.dataset.right = option.value === step.answer;
  return make("div", { className: "pp-options" }, make("b", {}, step.question), ...options);
}

function field(step, entry, practice) {
  const common = { name: "answer", required: true, value: entry.answer ?? "", autocomplete: "off" };
  const typed =
    step.kind === "number"
      ? make("input", { ...common, type: "text", pattern: NUMBER, maxLength: 40, title: "A number, such as 0.25" })
      : make("textarea", { ...common, rows: 2, maxLength: 4000 });
  const label = predicts(step) ? "Make this my prediction" : practice ? "Check" : "Save";
  return make("form", { className: "pp-answer" }, make("label", {}, make("b", {}, step.question), typed), make("button", { className: "pp-run" }, label));
}

function ending({ takeaway, next }) {
  const link = next ? [" ", make("a", { className: "pp-action", href: next.href }, next.text)] : [];
  return takeaway ? [make("span", { className: "pp-takeaway" }, make("b", {}, "To take away."), ` ${takeaway}`, ...link)] : [];
}

function card({ lesson, place, entry }) {
  const [step, isLast] = [lesson.steps[place], place + 1 === lesson.steps.length];
  const title = make("b", {}, `Step ${place + 1} of ${lesson.steps.length}${step.title && `: ${step.title}`}`);
  const moves = [["previousStep", "Back"], ["nextStep", isLast ? "Finish" : "Next"], ["closeTour", "Close"]].slice(place ? 0 : 1);
  const question = step.kind ? [step.kind === "choice" ? choices(step) : field(step, entry, lesson.practice)] : [];
  const why = make("p", { className: "pp-why", role: "status" }, make("b"), ` ${step.why}`, ...(isLast && !lesson.handIn ? ending(lesson) : []));
  const moved = make("p", { className: "pp-moved", role: "status" }, "The controls are no longer where this step set them, so the numbers may differ. ", button("resume", "Set them back"));
  return [make("header", {}, title, ...moves.map(([does, text]) => button(does, text, "", ""))), make("p", {}, step.text), ...question, moved, why];
}

/** Show a step's card in a tab, or none. A result that is still to be predicted is veiled. */
export function showStep({ element }, shown) {
  const [box, step] = [element.querySelector(".pp-step"), shown && shown.lesson.steps[shown.place]];
  box.hidden = !shown;
  element.toggleAttribute("data-touring", Boolean(shown));
  element.toggleAttribute("data-marked", Boolean(shown) && shown.lesson.handIn);
  element.toggleAttribute("data-veiled", Boolean(shown) && predicts(step) && !changes(step) && !shown.entry.given);
  fill(box, shown ? shown.entry : null, () => (shown ? card(shown) : []));
  if (!shown) return;
  const { answer, given } = shown.entry;
  for (const option of box.querySelectorAll('[data-does="guess"]')) {
    option.ariaPressed = Boolean(given) && option.value === answer;
    option.ariaDisabled = given ? true : null;
  }
  for (const part of box.querySelectorAll(".pp-answer :is(input, textarea, button)")) part.disabled = Boolean(given) && predicts(step);
  box.querySelector(".pp-moved").hidden = !(shown.hasMoved && shown.lesson.handIn && step.kind === "number" && !predicts(step));
  box.querySelector(".pp-why").hidden = !given && Boolean(step.kind);
  const kept = shown.lesson.handIn && given ? `Your ${predicts(step) ? "prediction stands. Now look at the result" : "answer is kept"}.` : "";
  write(box.querySelector(".pp-why b"), (given && verdict(step, shown.entry)) || kept);
}

function cover({ lesson, name }) {
  const minutes = lesson.minutes ? `, about ${lesson.minutes} minutes` : "";
  const student = make("input", { name: "student", type: "text", required: true, pattern: String.raw`.*\S.*`, maxLength: 100, value: name, autocomplete: "off" });
  return [
    make("p", {}, `${lesson.steps.length} step${lesson.steps.length > 1 ? "s" : ""}${minutes}. At the end you get one small file to hand in.`),
    make("form", { className: "pp-answer" }, make("label", {}, make("b", {}, "Your name"), student), make("button", { className: "pp-run" }, "Start")),
    make("p", { className: "pp-small" }, "Your name may pick your own example. It stays in this browser tab with your answers, and is never sent to the server. A reload keeps them, and closing the browser tab does not."),
    button("closeTour", "Close the lesson"),
  ];
}

function recap({ lesson, name, work }) {
  const row = (step, i) => {
    const [entry, answer] = [work[i] ?? {}, answerOf(step, work[i])];
    const line = (label, ...words) => make("p", {}, make("b", {}, label), " ", ...words);
    const asked = step.kind ? [make("p", {}, step.question), line(predicts(step) ? "You predicted:" : "You answered:", answer || "nothing yet.", " ", make("i", {}, answer && verdict(step, entry)))] : [];
    return make("li", {}, button("toStep", step.title || `Step ${i + 1}`, i), ...asked, line("The result:", (entry.game ?? entry.result)?.sentence ?? "not seen yet."));
  };
  const open = lesson.steps.flatMap((step, i) => (!work[i]?.result || (step.kind && !answerOf(step, work[i])) ? [i + 1] : []));
  const missing = open.length ? `Not finished: step ${new Intl.ListFormat("en").format(open.map(String))}. Press its title to go back.` : "Every step is done.";
  return [
    make("p", {}, `${name}. ${missing}`),
    make("ol", {}, ...lesson.steps.map(row)),
    make("p", {}, ...ending(lesson)),
    make("div", { className: "pp-bar" }, button("handIn", "Download my hand-in", "", "pp-run"), button("closeTour", "Close the lesson", "", "pp-tool"), button("forget", "Close, and forget my answers", "", "pp-tool")),
  ];
}

/** Show the cover or the recap in place of the tabs, or neither. */
export function showCover(shown) {
  const box = document.getElementById("pp-cover");
  box.hidden = !shown;
  document.getElementById("pp-pages").toggleAttribute("data-covered", Boolean(shown));
  fill(box, shown && `${shown.lesson.digest} ${shown.place}`, () => (shown ? [make("h2", {}, shown.lesson.title), ...(shown.place === "cover" ? cover : recap)(shown)] : []));
}

export function focusCover() {
  scrollTo(0, 0);
  (document.querySelector("#pp-cover input") ?? document.getElementById("pp-cover")).focus({ preventScroll: true });
}

/** Bring the step's picture on to the screen, beside the step's own card. */
export function reveal(tab, step) {
  const [box, view] = [tab.element.querySelector(".pp-step"), tab.view(step.view)];
  if (view.spec.place === "explore" && tab.state.part !== "explore") tab.go("explore");
  tab.showPlaceOf(view);
  box.focus({ preventScroll: true });
  scrollToStep(tab, step);
}

/** Scroll to the step's picture. Pictures that are drawn later may move it. */
export function scrollToStep(tab, step) {
  const [box, view] = [tab.element.querySelector(".pp-step"), tab.view(step.view)];
  const isBelow = getComputedStyle(box).position === "fixed";
  const fits = view.element.querySelector(".pp-sentence").getBoundingClientRect().bottom + scrollY <= innerHeight;
  if (!isBelow && fits) return scrollTo(0, 0);
  scrollBy(0, view.element.getBoundingClientRect().top - (isBelow ? 0 : box.getBoundingClientRect().height) - 8);
}
