// The sentences that say why a picture is dimmed, and what a view reads.
import { inWords } from "./controls.js";
import { button, quoted } from "./elements.js";

const MOST_NAMED = 2;

/** A file's name in a sentence. A link does not tell the name of the file that it was made with. */
export function nameOf({ parts }) {
  if (parts.length > 1) return `${parts.length} files`;
  return parts[0].name ? quoted(parts[0].name) : "a file";
}

/** Say how the request that a picture answers differs from the one that the controls make. */
export function outOfDate(controls, then, now) {
  const changed = Object.keys(now.values).filter((name) => then.values[name] !== now.values[name]);
  const parts = changed.slice(0, MOST_NAMED).map((name) => {
    const value = name in then.values && inWords(controls[name], then.values[name]);
    return value ? `${controls[name].label} at ${value}` : `another ${quoted(controls[name].label)}`;
  });
  const others = changed.length - parts.length;
  if (others) parts.push(others === 1 ? "one other change" : `${others} other changes`);
  const ids = (file) => String(file?.parts.map((part) => part.id));
  if (ids(then.file) !== ids(now.file)) parts.unshift(then.file ? nameOf(then.file) : "the built-in data");
  return `with ${new Intl.ListFormat("en").format(parts)}`;
}

export function missingFile(file) {
  const needed = file.parts[0].name ? `${nameOf(file)}, which is not here` : "the file that its link was made with";
  return `This view needs ${needed}. A link or a saved result never holds an upload, and the server keeps one for about an hour. Choose the file, or use the built-in data.`;
}

/** The words and buttons that name a view's source, and lead to the other. */
export function source(state, { input, texts, settings, fileOnly }) {
  const file = state.files[input];
  const builtIn = button("setAside", "Use the built-in data", input);
  if (file?.missing) return [`Source: ${nameOf(file)}, missing.`, button("chooseFor", "Choose the file", input), builtIn];
  if (file?.active) return [`Source: your ${file.parts.length > 1 ? "" : "file "}${nameOf(file)}.`, button("setAside", "Set it aside", input)];
  const { controls, inputs } = state.manifest;
  const choice = inputs[input]?.replaces.find((name) => settings.includes(name) && controls[name].kind === "choice");
  let named = choice ? `built-in data, ${inWords(controls[choice], state.values[choice])}` : "a built-in example";
  if (fileOnly.length) named = "the built-in data";
  if (texts.some((name) => state.isTyped(name))) named = "your text";
  return [`Source: ${named}.`, ...(file ? [button("useAgain", `Use ${nameOf(file)} again`, input)] : [])];
}
