// The form of one step in the lesson editor. Each field writes straight into the step.
import { rightNumber } from "./cards.js";
import { coerce, inWords } from "./controls.js";
import { button, make } from "./elements.js";

const MOST_SUGGESTED = 40;
const DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 4, maximumFractionDigits: 2, roundingPriority: "morePrecision", useGrouping: false });
const KINDS = { "": "None", choice: "A prediction to choose", number: "A number", written: "A written answer" };
const QUESTION_FIELDS = ["options", "number", "answer", "metric", "percent", "tolerance"];

const labelled = (text, field) => make("label", {}, make("span", {}, text), field);
const lines = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);

function menu(name, options, value, onchange) {
  const field = make("select", { name }, ...options.map(([one, text]) => make("option", { value: one }, text)));
  return Object.assign(field, { value, onchange: () => onchange(field.value) });
}

function tick(text, checked, onchange) {
  return make("label", {}, make("input", { type: "checkbox", checked, onchange: ({ target }) => onchange(target.checked) }), ` ${text}`);
}

/** A field for one of an object's own values. Emptied, it removes that value. */
export function fieldOf(owner, name, text, changed, { rows, ...properties } = {}) {
  const field = make(rows ? "textarea" : "input", { name, value: owner[name] ?? "", ...(rows ? { rows, maxLength: 4000 } : { type: "text", maxLength: 300 }), ...properties });
  field.oninput = () => {
    if (field.value === "") delete owner[name];
    else owner[name] = field.type === "number" ? field.valueAsNumber : field.value;
    changed();
  };
  return labelled(text, field);
}

function listed(values, controls) {
  return Object.entries(values).map(([name, value]) => `${controls[name].label}: ${inWords(controls[name], value) || "your text"}`).join(", ");
}

function choiceFields(step, changed) {
  const right = menu("answer", [], "", (value) => (value ? (step.answer = value) : delete step.answer, changed()));
  const offer = () => {
    if (!step.options?.includes(step.answer)) delete step.answer;
    right.replaceChildren(...["", ...(step.options ?? [])].map((value) => make("option", { value }, value || "Not marked")));
    right.value = step.answer ?? "";
  };
  const options = make("textarea", { name: "options", rows: 3, value: (step.options ?? []).join("\n") });
  options.oninput = () => {
    const [before, now] = [step.options ?? [], lines(options.value)];
    // If only the right option's line was edited, it is still the right one.
    const place = before.indexOf(step.answer);
    if (place >= 0 && now.length === before.length && now.every((option, i) => i === place || option === before[i])) step.answer = now[place];
    step.options = now;
    offer();
    changed();
  };
  offer();
  return [labelled("Options, one on each line", options), labelled("The right option", right)];
}

/** Say which answers get the mark, so that a tolerance that also takes a wrong one can be seen. */
function accepted(step) {
  const { key, tolerance } = rightNumber(step, step.seen);
  // The editor has seen only the result at the start, and a change moves the right number.
  if (!Number.isFinite(key) || (step.metric && Object.keys(step.change ?? {}).length)) return "";
  const [low, high] = [-1, 1].map((side) => DIGITS.format(key + side * tolerance));
  return `${step.metric ? "With the result at the step's start, any" : "Any"} answer from ${low} to ${high} gets the mark.`;
}

function numberFields(step, changed) {
  const seen = { ...(step.metric && { [step.metric]: null }), ...step.seen };
  const metrics = Object.entries(seen).map(([name, value]) => [name, `The result's “${name.replaceAll("_", " ")}”${value === null ? "" : ` (here ${+value.toPrecision(4)})`}`]);
  const key = menu("metric", [["", "A number that I give"], ...metrics], step.metric ?? "", (metric) => {
    Object.assign(step, { metric, percent: false });
    delete step.answer;
    changed("metric");
  });
  const any = { type: "number", step: "any" };
  const range = make("p", { className: "pp-small" }, accepted(step));
  const edited = () => ((range.textContent = accepted(step)), changed());
  const unseen = "To choose among the result's numbers, press “Set the controls to this”, wait for the picture or run it, and press “Use the controls as the start”.";
  return [
    labelled("The right number is", key),
    step.metric ? tick("Students give it in per cent", Boolean(step.percent), (on) => ((step.percent = on), edited())) : fieldOf(step, "answer", "That number", edited, any),
    fieldOf(step, "tolerance", "Allowed to each side (empty: 5% of it)", edited, { ...any, min: 0 }),
    range,
    ...(Object.keys(step.seen ?? {}).length ? [] : [make("p", { className: "pp-small" }, unseen)]),
  ];
}

function questionFields(step, index, controls, changed) {
  step.kind ??= step.options?.length ? "choice" : step.number ? "number" : step.question ? "written" : "";
  const kind = menu("kind", Object.entries(KINDS), step.kind, (value) => {
    for (const name of [...QUESTION_FIELDS, ...(value ? [] : ["question", "change", "why"])]) delete step[name];
    Object.assign(step, { kind: value, number: value === "number" });
    changed("kind");
  });
  if (!step.kind) return [labelled("Kind of question", kind)];
  const change = listed(step.change ?? {}, controls);
  const none = step.kind === "choice" ? "The picture is hidden until they choose." : "They see the picture while they answer.";
  const drop = Object.assign(make("button", { className: "pp-action" }, "Make no change"), { onclick: () => (delete step.change, changed("kind")) });
  return [
    labelled("Kind of question", kind),
    fieldOf(step, "question", "Question", changed, { rows: 2 }),
    ...({ choice: choiceFields, number: numberFields }[step.kind]?.(step, changed) ?? []),
    fieldOf(step, "why", "Explanation, for you alone", changed, { rows: 2 }),
    make("p", {}, change ? `Once they have predicted, this changes. ${change}. ` : `${none} `, button("takeChange", "Use the controls as the change to predict", index), " ", change && drop),
  ];
}

function suggested({ kind, options, range: [low, high, stride] = [] }) {
  if (kind === "choice") return options.map(([value]) => value);
  if (kind !== "number" || !stride) return [];
  const count = Math.round((high - low) / stride) + 1;
  return Array.from({ length: count }, (_, i) => +(low + i * stride).toPrecision(10)).filter((_, i) => i % Math.ceil(count / MOST_SUGGESTED) === 0);
}

function personalFields(step, names, controls, changed) {
  const [name = ""] = Object.keys(step.personal ?? {});
  const offered = names.filter((one) => controls[one].kind !== "checkbox").map((one) => [one, controls[one].label]);
  const own = menu("personal", [["", "Nothing: all see the same"], ...offered], name, (chosen) => {
    step.personal = chosen ? { [chosen]: chosen === "seed" ? [] : suggested(controls[chosen]) } : {};
    delete step.change?.[chosen];
    changed("personal");
  });
  if (!name || name === "seed") return [labelled("A student's name picks their own", own)];
  const values = make("textarea", { name: "values", rows: 3, value: step.personal[name].join("\n") });
  values.oninput = () => ((step.personal[name] = lines(values.value).map((line) => coerce(controls[name], line))), changed());
  return [labelled("A student's name picks their own", own), labelled("From these, one on each line", values)];
}

function shownControls(step, names, controls, changed) {
  const toggle = (name) => (on) => {
    step.controls = names.filter((one) => (one === name ? on : (step.controls?.includes(one) ?? true)));
    changed();
  };
  const ticks = names.map((name) => tick(controls[name].label, step.controls?.includes(name) ?? true, toggle(name)));
  const none = make("button", { className: "pp-action", onclick: () => ((step.controls = []), ticks.forEach((one) => (one.firstChild.checked = false)), changed()) }, "Hide them all");
  return make("fieldset", { className: "pp-ticks" }, make("legend", {}, "Controls that students see ", none), ...ticks);
}

/** The form. `changed` is told of each edit, and given a field's name if the form must be drawn again. */
export function stepForm(step, index, tab, changed) {
  const [{ controls, opening }, { settings, title }] = [tab.state.manifest, tab.view(step.view).spec];
  const moved = Object.fromEntries(Object.entries(step.start).filter(([name, value]) => value !== opening[name]));
  const about = [title, step.file && `the file ${step.file}`, listed(moved, controls)].filter(Boolean).join("; ");
  return make(
    "div",
    { className: "pp-fields" },
    make("p", {}, `${about}. `, button("showStep", "Set the controls to this", index), " ", button("retakeStep", "Use the controls as the start", index)),
    fieldOf(step, "title", "The step's title", changed),
    fieldOf(step, "text", "Note for the students", changed, { rows: 2 }),
    ...questionFields(step, index, controls, changed),
    ...personalFields(step, settings, controls, changed),
    shownControls(step, settings, controls, changed),
  );
}
