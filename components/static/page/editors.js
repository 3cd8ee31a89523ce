// Controls that edit settings in a shape of their own. `editors.py` writes them, and each names its
// settings in `data-edits`. Like any control, they show the tab's state and hold none.
import { tabOf } from "./navigation.js";

const STEPS = 20; // the triangle's weights move in twentieths
const CORNERS = [[0.5, 0], [0, 1], [1, 1]]; // across and down, as shares of its box

const namesOf = (editor) => editor.dataset.edits.split(" ");

function set(editor, values, gesture) {
  const tab = tabOf(editor);
  if (Object.entries(values).every(([name, value]) => tab.state.values[name] === value)) return;
  tab.change(editor, values, gesture);
}

function shares(editor, values) {
  const weights = namesOf(editor).map((name) => Math.max(+values[name] || 0, 0));
  const total = weights[0] + weights[1] + weights[2];
  return weights.map((weight) => (total ? weight / total : 0));
}

/** Set whole twentieths that add up to 1, the nearest to three weights. */
function setShares(editor, weights) {
  const kept = weights.map((weight) => Math.max(weight, 0));
  const exact = kept.map((weight) => (STEPS * weight) / (kept[0] + kept[1] + kept[2]));
  const whole = exact.map(Math.floor);
  while (whole[0] + whole[1] + whole[2] < STEPS) {
    const left = exact.map((value, i) => value - whole[i]);
    whole[left.indexOf(Math.max(...left))]++;
  }
  set(editor, Object.fromEntries(namesOf(editor).map((name, i) => [name, whole[i] / STEPS])), "dragging");
}

function drag(area, { clientX, clientY }) {
  const box = area.getBoundingClientRect();
  const down = Math.min(Math.max((clientY - box.top) / box.height, 0), 1);
  const right = Math.min(Math.max((clientX - box.left) / box.width - (1 - down) / 2, 0), down);
  setShares(area.closest("[data-edits]"), [1 - down, down - right, right]);
}

function nudge(area, key) {
  const editor = area.closest("[data-edits]");
  const by = { ArrowUp: [2, -1, -1], ArrowDown: [-2, 1, 1], ArrowLeft: [0, 1, -1], ArrowRight: [0, -1, 1] }[key];
  if (by) setShares(editor, shares(editor, tabOf(editor).state.values).map((share, i) => share + by[i] / STEPS));
  return Boolean(by);
}

function showTriangle(editor, values) {
  const now = shares(editor, values);
  const [left, top] = [0, 1].map((axis) => `${100 * now.reduce((sum, share, i) => sum + share * CORNERS[i][axis], 0)}%`);
  const point = editor.querySelector(".pp-handle");
  Object.assign(point.style, { left, top });
  point.hidden = !now.some(Boolean);
  const taken = editor.dataset.besides.split(" ").reduce((sum, name) => sum + (+values[name] || 0), 0);
  editor.querySelectorAll("[data-corner] span").forEach((span, i) => (span.textContent = `${Math.round(100 * now[i] * Math.max(1 - taken, 0))}%`));
}

const chipsOf = (editor) => [...editor.querySelectorAll("[data-slot]")];
const isIn = (chip, text) => new RegExp(`\\b(${chip.dataset.spellings})\\b`, "i").test(String(text).replaceAll("-", " "));

// A word may belong to one other word, as horns do to a critter. It then rules out that word's rivals.
function toggle(chip) {
  const editor = chip.closest("[data-edits]");
  const [chips, [name]] = [chipsOf(editor), namesOf(editor)];
  const ownerOf = (one) => chips.find((other) => other.value === one.dataset.belongs);
  const rivals = (one, other) => Boolean(one) && one !== other && one.dataset.slot === other.dataset.slot;
  const clashes = (other) => rivals(chip, other) || rivals(ownerOf(other), chip) || rivals(ownerOf(chip), other);
  const on = chips.filter((one) => isIn(one, tabOf(editor).state.values[name]));
  const adds = !on.includes(chip);
  const wanted = (one) => (adds ? one === chip || one === ownerOf(chip) || (on.includes(one) && !clashes(one)) : on.includes(one) && one !== chip);
  const words = (role) => chips.filter((one) => wanted(one) && one.dataset.role === role).map((one) => one.value);
  const thing = [...words("adjective"), ...words("noun")].join(" ");
  const article = words("noun").length ? (/^[aeiou]/.test(thing) ? "an " : "a ") : "";
  set(editor, { [name]: [article + thing, words("detail").join(" and ")].filter(Boolean).join(" with ") });
}

/** Show a tab's values in its editors. One whose setting a link or a lesson has fixed is hidden. */
export function show(element, state) {
  const { values } = state;
  for (const editor of element.querySelectorAll("[data-edits]")) {
    editor.hidden = namesOf(editor).some((name) => state.isHidden(name));
    if (editor.matches(".pp-triangle")) showTriangle(editor, values);
    for (const chip of chipsOf(editor)) chip.ariaPressed = isIn(chip, values[editor.dataset.edits]);
  }
}

export function listen(root) {
  root.addEventListener("pointerdown", (event) => {
    const area = event.target.closest(".pp-triangle-area");
    if (!area || event.button) return;
    area.setPointerCapture(event.pointerId);
    drag(area, event);
  });
  root.addEventListener("pointermove", (event) => {
    const { target, pointerId } = event;
    if (target.matches(".pp-triangle-area") && target.hasPointerCapture(pointerId)) drag(target, event);
  });
  root.addEventListener("keydown", (event) => {
    if (event.target.matches(".pp-triangle-area") && nudge(event.target, event.key)) event.preventDefault();
  });
  root.addEventListener("click", ({ target }) => {
    const corner = target.closest("[data-corner]");
    if (corner) setShares(corner.closest("[data-edits]"), CORNERS.map((_, i) => +(i === +corner.dataset.corner)));
    else if (target.matches("[data-slot]")) toggle(target);
  });
}
