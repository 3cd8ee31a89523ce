// How pictures set controls. A click on `data-set` sets the values that it holds, and then shows the
// view that `data-reveal` names. A menu `data-picks` holds values in its options. A field `data-sets` is
// named after its setting, and the fields in `data-gathers` make up one setting between them.
import { save } from "./elements.js";
import { tabOf } from "./navigation.js";

const set = (source, values) => tabOf(source).setFrom(source, values);
const rounded = (field) => String(field.step === "any" ? +(+field.value).toPrecision(4) : field.value);

// A click on `data-places` sets two settings, across and up. For each it holds the name, the values at
// the element's two edges, and the setting's least, greatest and step.
function placed({ target, clientX, clientY }) {
  const box = target.getBoundingClientRect();
  const shares = [(clientX - box.left) / box.width, (box.bottom - clientY) / box.height];
  return JSON.parse(target.dataset.places).map(([name, from, to, low, high, step], i) => {
    const value = Math.round((from + shares[i] * (to - from)) / step) * step;
    return [name, +Math.min(Math.max(value, low), high).toPrecision(12)];
  });
}

export function listen(root) {
  // What the scripts in `static/pictures` call.
  window.paperplay = {
    set,
    run: (source, values) => set(source, values) && tabOf(source).viewOf(source).press(),
  };

  root.addEventListener("click", (event) => {
    const { target } = event;
    const [setter, file] = [target.closest("[data-set]"), target.closest("[data-save]")];
    if (file) save({ ...file.dataset, name: file.dataset.save });
    if (target.matches("[data-places]")) set(target, Object.fromEntries(placed(event)));
    if (!setter) return;
    const tab = tabOf(setter);
    const revealed = tab.views.find((view) => view.spec.id === setter.dataset.reveal);
    if (set(setter, JSON.parse(setter.dataset.set)) && revealed) tab.reveal(revealed);
  });

  root.addEventListener("input", ({ target }) => {
    const readout = target.closest(".pp-editor label")?.querySelector("output");
    if (readout) readout.textContent = rounded(target);
  });

  root.addEventListener("change", ({ target }) => {
    const form = target.closest("[data-gathers]");
    // A dimmed form may be of another row or table, and its fields would then carry old edits over.
    if (form && form.closest('[data-state="stale"], [data-state="error"]')) tabOf(form).viewOf(form)?.redraw();
    else if (form) {
      form.dataset.values = JSON.stringify({ ...JSON.parse(form.dataset.values), [target.name]: rounded(target) });
      set(form, { [form.dataset.gathers]: form.dataset.values });
    } else if (target.matches("[data-picks]")) set(target, JSON.parse(target.value));
    else if (target.matches("[data-sets]")) set(target, { [target.name]: target.value });
  });
}
