// In the static edition a view has `prepared` results, each with the `values` in which it differs from
// the tab's opening ones. Unless the view `isLive`, its controls snap to those.
import { notify, quoted } from "./elements.js";

let byKey = false; // an arrow key must reach the next value, however far that is
addEventListener("keydown", () => (byKey = true), true);
addEventListener("pointerdown", () => (byKey = false), true);

const snaps = (spec) => Boolean(spec.prepared) && !spec.isLive;
const valueIn = ({ opening }, entry, name) => entry.values[name] ?? opening[name];
const agrees = (manifest, entry, values, names) => names.every((name) => valueIn(manifest, entry, name) === values[name]);
const varies = (manifest, entries, name) => new Set(entries.map((entry) => valueIn(manifest, entry, name))).size > 1;

function distance(manifest, entry, values, names) {
  const apart = (name) => {
    const [there, { range, kind }] = [valueIn(manifest, entry, name), manifest.controls[name]];
    return there === values[name] ? 0 : range?.[2] ? Math.abs(there - values[name]) / (range[1] - range[0]) || 0 : kind === "text" ? 2 : 1;
  };
  return Math.hypot(...names.map(apart));
}

const least = (entries, cost) => entries.reduce((best, entry) => (cost(entry) < cost(best) ? entry : best));

/** The prepared result of just these values and files, if there is one. */
export function exactly(manifest, { prepared, settings }, { values, files }) {
  return prepared.find((entry) => entry.file === files[0]?.id && agrees(manifest, entry, values, settings));
}

export function nearest(manifest, { prepared, settings }, values) {
  return least(prepared.filter((entry) => !entry.file), (entry) => distance(manifest, entry, values, settings));
}

/** The view that a control or a picture speaks for, when it sets these settings. */
function viewFor(tab, source, names) {
  const block = source.closest(".pp-section, [data-in='claims']");
  const beside = tab.viewOf(source) ?? tab.views.find((view) => block?.contains(view.element));
  return [beside, ...tab.views].find((view) => names.some((name) => view?.spec.settings.includes(name)))?.spec;
}

/** After some settings have changed from `before`, move to the nearest prepared result. Typed text is never replaced. */
export function snap(tab, source, changed, before) {
  const [{ state }, spec] = [tab, viewFor(tab, source, changed)];
  if (!spec || !snaps(spec) || state.file(spec.input)) return;
  const { manifest, values } = state;
  const { controls } = manifest;
  const sliders = changed.filter((name) => spec.settings.includes(name) && controls[name].range?.[2]);
  const isFixed = (name) => !sliders.includes(name) && (changed.includes(name) || controls[name].kind === "text" || state.isHidden(name));
  let entries = spec.prepared.filter((entry) => !entry.file && agrees(manifest, entry, values, spec.settings.filter(isFixed)));
  if (!entries.length || (sliders.length && !sliders.some((name) => varies(manifest, entries, name)))) return;
  // The other controls stay where they are, if that leaves the sliders anywhere to go.
  const others = spec.settings.filter((name) => !sliders.includes(name));
  const inLine = entries.filter((entry) => agrees(manifest, entry, values, others));
  if (sliders.some((name) => varies(manifest, inLine, name))) entries = inLine;
  const isAhead = (entry) => sliders.reduce((sum, name) => sum + (valueIn(manifest, entry, name) - before[name]) * (values[name] - before[name]), 0) > 1e-9;
  if (byKey && entries.some(isAhead)) entries = entries.filter(isAhead);
  const chosen = least(entries, (entry) => 1000 * distance(manifest, entry, values, sliders) + distance(manifest, entry, values, others));
  const moved = others.filter((name) => valueIn(manifest, chosen, name) !== values[name]).map((name) => quoted(controls[name].label));
  if (moved.length) notify(`Only some combinations are recorded, so ${new Intl.ListFormat("en").format(moved)} moved too.`);
  for (const name of spec.settings) values[name] = valueIn(manifest, chosen, name);
}

/** Mark the views that only play results, and the controls for which those hold no other value. */
export function mark(tab) {
  for (const view of tab.views) view.element.toggleAttribute("data-prepared", snaps(view.spec));
  for (const control of tab.element.querySelectorAll("[data-setting]")) {
    const name = control.dataset.setting;
    const spec = viewFor(tab, control, [name]);
    if (spec && snaps(spec)) control.toggleAttribute("data-unprepared", !varies(tab.state.manifest, spec.prepared, name));
  }
}
