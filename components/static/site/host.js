// Answers the page's calls with no server: from published files where they suffice, and else from Python.
import { quoted } from "../page/elements.js";
import { exactly, nearest } from "../page/snapping.js";
import * as links from "./links.js";
import { fetched, read } from "./published.js";
import * as python from "./python.js";

const FOLLOW_MS = 1000;
const WARM_AFTER_MS = 800; // so that the first picture is drawn before Python takes the network
const STARTING = "Starting Python in your browser. The first time, that is a download of about 15 MB.";
const GONE = { fault: "This page no longer has that file. Choose it again.", expired: true };
const tabs = new Map();
const warming = new Map(); // for each live view, a first run, which imports its code
const warm = new Set();
const runs = new Map(); // for each live view, the request that waits for that

const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));
const absent = (kind, name) => ({ fault: `This edition has no ${kind} ${quoted(name)}. Home lists what it has.` });
const named = (folder, name) => (/^[\p{L}\p{N}-]+$/u.test(name) ? read(`${folder}/${name}`) : null);

function tabOf(name) {
  if (!tabs.has(name)) tabs.set(name, Promise.resolve(named("tabs", name)).catch((error) => (tabs.delete(name), Promise.reject(error))));
  return tabs.get(name);
}

async function viewOf({ experiment }) {
  const { manifest } = await tabOf(experiment.split(".")[0]);
  return [manifest, manifest.views.find((view) => view.experiment === experiment)];
}

async function pictureOf({ name }) {
  const picture = await read(`pictures/${name}`);
  if (!picture) throw new Error("The site has been published anew.");
  return picture;
}

function command({ experiment, values, files }, { opening }) {
  const word = (value) => (/^[\w./-]+$/.test(value) ? value : /^[\w ,.?'-]{0,60}$/.test(value) ? `"${value}"` : "…");
  const changed = Object.keys(values).filter((name) => values[name] !== opening[name] || name === "size");
  return [`paperplay run ${experiment}`, ...(files.length ? ["--input FILE"] : []), ...changed.map((name) => `--set ${name}=${word(values[name])}`)].join(" ");
}

function warmUp(fields, { opening }, { settings }) {
  const { experiment } = fields;
  const values = Object.fromEntries(settings.map((name) => [name, opening[name]]));
  if (warming.has(experiment)) return;
  const first = sleep(WARM_AFTER_MS).then(() => python.call({ ...fields, values, files: [] }));
  warming.set(experiment, first.then(({ fault }) => (fault ? warming.delete(experiment) : warm.add(experiment))));
}

async function withResult(fields) {
  if (fields.origin !== "recorded") return python.call(fields);
  const file = await (await fetched(`results/${exactly(...(await viewOf(fields)), fields).name}.dat`)).blob();
  return python.call({ ...fields, origin: "saved", saved: python.keep(new File([file], "result.json")) });
}

const CALLS = {
  warm: () => ({}),
  tab: async ({ tab }) => (await tabOf(tab)) ?? absent("tab", tab),
  article: ({ tab }) => named("articles", tab),
  export: withResult,
  hand_over: withResult,
  play_lesson: async (fields) => (fields.text ? ((await named("lessons", fields.text)) ?? absent("lesson", fields.text)) : python.call(fields)),

  async link(fields) {
    const query = new URLSearchParams(fields.text);
    const tab = await tabOf(query.get("tab") ?? "home");
    if (!tab) return absent("tab", query.get("tab"));
    return tab.manifest ? (links.read(query, tab.manifest) ?? python.call(fields)) : {};
  },

  async ask(fields) {
    const { experiment, files, pressed } = fields;
    runs.delete(experiment);
    if (fields.saved) return python.call(fields);
    const [manifest, view] = await viewOf(fields);
    const entry = exactly(manifest, view, fields);
    if (view.isLive) warmUp(fields, manifest, view);
    if (entry && !(view.isLive && (pressed || warm.has(experiment)))) {
      const more = view.isLive ? "Any other setting is computed in your browser." : view.prepared.length > 2 && view.follows ? "The controls snap to recorded values." : `To run it yourself: ${command(fields, manifest)}`;
      return { state: "done", status: `Recorded earlier. ${more}`, picture: await pictureOf(entry) };
    }
    if (view.isLive && !files.every(python.has)) return GONE;
    if (view.isLive && warm.has(experiment)) return python.call(fields);
    const meanwhile = fields.opening ? { picture: await pictureOf(nearest(manifest, view, fields.values)), foreign: true } : {};
    if (!view.isLive) return { state: "waiting", status: `This needs the full app, which runs the model. There: ${command(fields, manifest)}`, ...meanwhile };
    runs.set(experiment, fields);
    return { state: "running", status: STARTING, ...meanwhile };
  },

  async follow({ experiment, token }) {
    const isReady = await Promise.race([warming.get(experiment)?.then(() => true) ?? true, sleep(FOLLOW_MS)]);
    const fields = runs.get(experiment);
    if (fields?.token !== token) return { state: "stopped", status: fields === null ? "Stopped." : "" };
    return isReady ? python.call(fields) : { state: "running", status: STARTING };
  },

  stop({ experiment }) {
    runs.set(experiment, null);
    return {};
  },
};

export const call = async (fields) => (CALLS[fields.name] ?? python.call)(fields);
export const upload = async (file) => python.keep(file);
