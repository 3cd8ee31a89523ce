// Reads a plain link without Python, so that its picture need not wait. `links.py` reads all others.
const MODES = ["tab", "lesson", "embed", "show", "projector", "tour", "claim"];

function plain(control, text) {
  if (control?.kind === "choice") return control.options.find(([value]) => String(value) === text || (typeof value === "number" && text && +text === value))?.[0];
  if (control?.kind === "checkbox") return { true: true, false: false }[text];
  if (control?.kind === "text") return control.examples.find((example) => example === text);
  if (!control || !/^-?\d+(\.\d+)?$/.test(text)) return undefined;
  const [low, high, step] = control.range;
  return +text >= low && +text <= high && (Number.isInteger(+text) || step % 1) ? +text : undefined;
}

/** What a link sets, or null if any of it calls for a closer look. */
export function read(query, { id, controls, opening }) {
  const link = { tab: id, values: {}, faults: [], hidden: {}, without: [] };
  for (const [name, text] of query) {
    if ([...MODES, "hide"].includes(name) || /^(__|utm_)/.test(name)) continue;
    if ((link.values[name] = plain(controls[name], text)) === undefined) return null;
  }
  for (const name of query.get("hide")?.split(",") ?? []) {
    if (!Object.hasOwn(controls, name)) return null;
    link.hidden[name] = link.values[name] ??= opening[name];
  }
  return link;
}
