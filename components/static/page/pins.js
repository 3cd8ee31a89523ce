// Pins: frozen copies of a view's pictures, to compare with. They live in this browser tab alone.
import { button, make } from "./elements.js";
import { draw, ready, release } from "./panels.js";
import { load, store } from "./storage.js";

const MOST_PINS = 3;
const MOST_STORED = 400000; // characters, so that pins never crowd typed text out of the storage

async function place(view, picture) {
  await ready(picture);
  const rows = [...view.element.querySelectorAll(":scope > .pp-pictures")].map((row) => {
    const cells = [...row.children].map((panel) => make("div", { className: "pp-pinned", style: `flex-grow:${panel.style.flexGrow}` }));
    return make("div", { className: "pp-pin-row" }, ...cells);
  });
  const head = make("div", { className: "pp-pin-head" }, make("b", {}, "Pinned"), button("unpin", "Unpin"));
  const words = make("div", { innerHTML: picture.sentence + picture.about });
  const pin = make("div", { className: "pp-pin", picture }, head, ...rows, words);
  view.element.querySelector(".pp-pins").prepend(pin);
  draw([...pin.querySelectorAll(".pp-pinned")], picture.panels);
  for (const field of pin.querySelectorAll(".pp-pinned :is(input, select, button)")) field.disabled = true;
}

const pinsOf = (view) => [...view.element.querySelector(".pp-pins").children];

function remember(view) {
  const pictures = pinsOf(view).map((pin) => pin.picture);
  while (JSON.stringify(pictures).length > MOST_STORED) pictures.pop();
  store(`pins:${view.name}`, pictures);
}

export function unpin(view, pin) {
  release(pin);
  pin.remove();
  remember(view);
}

export async function pin(view) {
  const { picture } = view.shown;
  const count = view.element.querySelectorAll(":scope > .pp-pictures > .pp-panel").length;
  await place(view, { ...picture, panels: picture.panels.slice(0, count) });
  pinsOf(view).slice(MOST_PINS).forEach((old) => unpin(view, old));
  remember(view);
}

export async function restore(view) {
  for (const picture of (load(`pins:${view.name}`) ?? []).reverse()) await place(view, picture);
}
