// Between a tab's values and the controls that `controls.py` wrote.
import { quoted } from "./elements.js";

/** Bring a value from a field or a picture into the setting's own type. The server checks it. */
export function coerce(control, value) {
  if (control.kind === "number") return value === "" || Number.isNaN(+value) ? value : +value;
  if (control.kind === "choice") return control.options.find(([one]) => String(one) === String(value))?.[0] ?? value;
  if (control.kind === "text") return Array.isArray(value) ? value.join(control.joiner) : String(value);
  return value;
}

/** The value that a field of a control holds. */
export function read(control, field) {
  if (control.kind === "checkbox") return field.checked;
  return control.kind === "choice" ? JSON.parse(field.value) : coerce(control, field.value);
}

/** Show a value in a control. A void choice shows none, so that any option can be chosen anew. */
export function show(element, control, value, isVoid) {
  element.toggleAttribute("data-void", isVoid);
  for (const field of element.querySelectorAll("input:not([type=file]), select, textarea")) {
    if (field.type === "checkbox") field.checked = value;
    else if (field.type === "radio") field.checked = !isVoid && read(control, field) === value;
    else if (control.kind === "choice") field.selectedIndex = isVoid ? -1 : control.options.findIndex(([one]) => one === value);
    else if (read(control, field) !== value) field.value = value;
  }
}

/** A value in its control's words, or nothing for a text. */
export function inWords(control, value) {
  if (control.kind === "checkbox") return value ? "on" : "off";
  if (control.kind === "choice") return quoted(control.options.find(([one]) => one === value)?.[1] ?? value);
  return control.kind === "number" ? value.toLocaleString("en", { maximumFractionDigits: 10 }) : "";
}
