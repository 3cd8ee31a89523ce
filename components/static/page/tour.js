// Shows the step of the tour that a tab's state is at. `tours.py` wrote all of its steps.
import { write } from "./elements.js";

export function show(element, tour) {
  element.toggleAttribute("data-touring", Boolean(tour));
  element.querySelectorAll(".pp-step").forEach((step, index) => {
    step.hidden = index !== tour?.step;
    if (step.hidden) return;
    const options = [...step.querySelectorAll("[data-right]")];
    const guessed = options[tour.guess];
    for (const option of options) {
      option.ariaPressed = option === guessed;
      option.ariaDisabled = guessed ? true : null;
    }
    const right = options.find((option) => option.dataset.right === "true");
    step.querySelector(".pp-why").hidden = !guessed;
    write(step.querySelector(".pp-why b"), guessed === right ? "Right." : `Not quite. ${right.textContent}.`);
  });
}

/** Bring the step's picture on to the screen, beside the step's own card. */
export function reveal(tab) {
  const card = tab.element.querySelector(".pp-step:not([hidden])");
  const view = tab.view(tab.state.manifest.steps[tab.state.tour.step].experiment) ?? tab.views[0];
  tab.showPlaceOf(view);
  card.focus({ preventScroll: true });
  const isBelow = getComputedStyle(card).position === "fixed";
  const fits = view.element.querySelector(".pp-sentence").getBoundingClientRect().bottom + scrollY <= innerHeight;
  if (!isBelow && fits) return scrollTo(0, 0);
  scrollBy(0, view.element.getBoundingClientRect().top - (isBelow ? 0 : card.getBoundingClientRect().height) - 8);
}
