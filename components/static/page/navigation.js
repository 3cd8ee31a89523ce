// Which tab is open, and the address bar. A tab is fetched when it is first opened, and then stays.
// A link sets a tab's controls once. Back and Forward only change the tab.
import { make, notify, quoted } from "./elements.js";
import * as player from "./player.js";
import { call } from "./server.js";
import { link } from "./sharing.js";
import { isEmbedded, load, store } from "./storage.js";
import { Tab } from "./tab.js";

const HOME = "home";
const ADDRESS_MS = 350; // browsers refuse to change the address much more often
const SEEN = { paperplay: "seen" }; // marks an entry of the history whose link has been followed
const pages = new Map();
const tabs = new Map();
const lastOfGroup = new Map();
let current = null;
let address = { at: 0, timer: null };

const members = (element) => element.dataset.tabs.split(" ");
const buttons = () => [...document.querySelectorAll('[role="tab"][data-tabs]')];
const exists = (id) => buttons().some((button) => members(button).includes(id));
const addressed = (search = location.search) => new URLSearchParams(search).get("tab") ?? HOME;
const isProjecting = () => document.documentElement.classList.contains("pp-projector");

export const tabOf = (element) => tabs.get(element.closest(".pp-tab")?.dataset.tab);
export const currentTab = () => tabs.get(current);

function queryOf(id) {
  const query = new URLSearchParams(tabs.has(id) ? link(tabs.get(id).state, { short: true }).query : { tab: id });
  const now = new URLSearchParams(location.search);
  for (const name of ["__theme", "view"]) if (now.has(name)) query.set(name, now.get(name)); // Gradio's own
  if (isProjecting()) query.set("projector", 1);
  return `?${query}`.replaceAll("%2C", ",");
}

function writeAddress() {
  clearTimeout(address.timer);
  if (isEmbedded || !current || (current !== HOME && !tabs.has(current))) return;
  const [query, wait] = [queryOf(current), address.at + ADDRESS_MS - performance.now()];
  if (query === location.search && history.state?.paperplay) return;
  if (wait > 0) address.timer = setTimeout(writeAddress, wait);
  else {
    store("replaced", location.search);
    history.replaceState(SEEN, "", query);
    address.at = performance.now();
  }
}

async function fetchPage(id) {
  const { html, manifest, fault } = await call("tab", { tab: id });
  const element = make("section", { id: `tab-${id}`, className: id === HOME ? "pp-home" : "pp-tab", hidden: true, role: "tabpanel" });
  element.ariaLabel = buttons().find((button) => button.dataset.tabs === id).textContent;
  element.dataset.tab = id;
  if (fault) element.append(make("p", { className: "pp-error" }, fault));
  else element.innerHTML = html;
  document.getElementById("pp-pages").append(element);
  if (!manifest) return element;
  tabs.set(id, new Tab(element, manifest, (tab) => tab.id === current && writeAddress()));
  store("tabs", [...new Set([...(load("tabs") ?? []), id])]);
  return element;
}

/** A tab's element, which is fetched if it has not been. */
export function page(id) {
  if (!pages.has(id)) pages.set(id, fetchPage(id));
  return pages.get(id);
}

/** Open a tab. `prepare` may change its state before any of its views asks for a result. */
export async function open(id, prepare = () => {}) {
  clearTimeout(address.timer);
  if (id !== addressed() && current) {
    address.at = 0;
    writeAddress();
    history.pushState(SEEN, "", queryOf(id));
  }
  current = id;
  for (const button of buttons()) {
    button.ariaSelected = members(button).includes(id);
    if (members(button).includes(id)) lastOfGroup.set(button.dataset.tabs, id);
  }
  for (const row of document.querySelectorAll(".pp-group")) row.hidden = !members(row).includes(id);
  for (const button of buttons().filter((one) => members(one).includes(id))) {
    button.parentElement.scrollLeft = button.offsetLeft - innerWidth / 3; // on a phone, the rows scroll
  }
  const element = await page(id);
  if (tabs.has(id)) prepare(tabs.get(id));
  if (current !== id) return tabs.get(id)?.update();
  for (const other of element.parentElement.children) other.hidden = other !== element;
  document.title = id === HOME ? "Paperplay" : `${element.ariaLabel} · Paperplay`;
  if (tabs.has(id)) return tabs.get(id).update();
  player.show(null);
  writeAddress();
}

/** Open the tab that a button stands for. For a group, that is the one in it that was seen last. */
export function openBy(button) {
  player.leaveCover();
  return open(lastOfGroup.get(button.dataset.tabs) ?? members(button)[0]);
}

export function project(on = !isProjecting()) {
  document.documentElement.classList.toggle("pp-projector", on);
  document.querySelector('[data-does="project"]').ariaPressed = on;
  writeAddress();
}

function apply({ state }, { values, hidden, without }, toClaim) {
  const { controls, views } = state.manifest;
  if (toClaim) state.part = "claims";
  if (!Object.keys(values).length && !without.length) return;
  state.endTour();
  if (Object.keys(hidden).length) state.hidden = hidden;
  const claim = views.at(-1);
  if (toClaim && Object.keys(values).every((name) => claim.settings.includes(name))) state.adopt(claim, values, null);
  else state.startOver(values);
  if (!toClaim) state.part = "explore";
  state.touched = true;
  // A link that moves settings of which no main view knows is about the section that has the most.
  const moved = Object.keys(values).filter((name) => values[name] !== state.manifest.opening[name]);
  const knows = (view) => moved.filter((name) => view.settings.includes(name)).length;
  const isMain = (view) => view.place === "explore";
  const own = (name) => views.every((view) => isMain(view) === (view.settings.includes(name) && !view.fileOnly.includes(name)));
  const meant = views.filter((view) => view.follows).reduce((best, view) => (knows(view) > knows(best) ? view : best));
  if (!toClaim && !isMain(meant) && !moved.some(own)) state.subtabs.explore = meant.place;
  const needy = views.filter((view) => without.includes(view.experiment));
  for (const { input } of needy) if (!state.files[input]) state.awaitFile(input, "");
  if (needy.length) notify("This link was made with an upload, which a link never holds. Choose the same file to see the same result.");
  if (needy.length && needy[0].place !== "explore") state.subtabs.explore = needy[0].place;
  const texts = without.filter((name) => name in controls).map((name) => quoted(controls[name].label));
  if (texts.length) notify(`This link leaves out what its maker typed in ${new Intl.ListFormat("en").format(texts)}, so the result may differ from theirs.`);
}

/** Leave one view on the page, with its controls. The style sheet hides the rest. */
function embed({ state, views }, view) {
  const [part, subtab] = view.spec.place.split(":");
  state.part = part;
  if (subtab) state.subtabs[part] = view.spec.place;
  for (const other of views) other.element.hidden = other !== view;
  view.element.closest(".pp-main").classList.add("pp-embedded");
  document.documentElement.classList.add("pp-embed");
}

/** Follow a link: open its tab, and set what it names. One from `outside` also shows hidden controls again. */
export async function follow(search, outside = false) {
  const query = new URLSearchParams(search);
  const on = (mode) => ["1", "true"].includes(query.get(mode));
  const id = exists(addressed(search)) ? addressed(search) : HOME;
  const sets = id !== addressed(search) || [...query.keys()].some((name) => !["tab", "lesson"].includes(name));
  if (on("projector")) project(true);
  player.leaveCover();
  const before = current;
  const [read] = await Promise.all([sets ? call("link", { text: search }) : null, page(id)]);
  const faults = read?.faults ?? [read?.fault].filter(Boolean);
  if (faults.length) notify(`Part of this link was left out. ${faults.slice(0, 5).join(" ")}`);
  const prepare = (tab) => {
    if (outside) tab.state.hidden = {};
    if (read?.values) apply(tab, read, on("claim"));
    if (isEmbedded) embed(tab, tab.view(query.get("show")) ?? tab.views.at(on("claim") ? -1 : 0));
  };
  if (current !== before && current !== id) {
    // The visitor has chosen another tab meanwhile. The link's settings wait for them.
    if (tabs.has(id)) prepare(tabs.get(id));
    return tabs.get(id)?.update();
  }
  await open(id, prepare);
  if (query.has("lesson")) await player.beginWith({ text: query.get("lesson") });
  else if (on("tour") && currentTab()?.id === id && currentTab().state.manifest.tour) await player.begin(currentTab().state.manifest.tour);
}

/** Open what the address names. An address that was followed before has nothing new to say. */
function arrive() {
  const id = addressed();
  // If the address is replaced while a reload is under way, the old one comes back without its mark.
  const wasReplaced = performance.getEntriesByType("navigation")[0]?.type === "reload" && load("replaced") === location.search;
  const isKnown = tabs.has(id) || ((history.state?.paperplay || wasReplaced) && (id === HOME || load(`tab:${id}`)));
  return isKnown && exists(id) ? open(id) : follow(location.search, true);
}

export async function start() {
  addEventListener("popstate", () => {
    clearTimeout(address.timer);
    current = null;
    arrive();
  });
  if (new URLSearchParams(location.search).get("projector") === "1") project(true);
  await arrive();
  // A run in another tab is rejoined too, or the server would take its page for closed.
  const isRunning = (id) => Object.values(load(`tab:${id}`)?.runs ?? {}).some((run) => !run.ended);
  (load("tabs") ?? []).filter((id) => exists(id) && isRunning(id)).forEach(page);
}
