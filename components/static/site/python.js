// The page's end of `worker.js`. Python is fetched only when a call first needs it.
import { randomId } from "../page/elements.js";
import { addressOf } from "./published.js";

const FAILED = { fault: "Python could not be started in this browser. Check the connection, and try again." };
const files = new Map(); // by their path in the worker. They never leave the browser.
const waiting = new Map();
let worker, unsent;

function end() {
  Object.assign(worker, { onmessage: null, onerror: null }).terminate();
  worker = null;
  for (const answer of waiting.values()) answer(FAILED);
  waiting.clear();
}

function start() {
  worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
  worker.onerror = end;
  worker.onmessage = ({ data: { id, answer } }) => {
    if (!answer) return end();
    waiting.get(id)(JSON.parse(answer));
    waiting.delete(id);
  };
  worker.postMessage({ contents: addressOf("python/contents.json") });
  unsent = [...files];
}

export function keep(file) {
  const path = `/uploads/${randomId()}/${file.name.replaceAll("/", "_")}`;
  files.set(path, file);
  unsent?.push([path, file]);
  return { path };
}

export const has = ({ path }) => files.has(path);

export function call(fields) {
  if (!worker) start();
  const id = randomId();
  worker.postMessage({ id, sent: JSON.stringify(fields), files: unsent.splice(0) });
  return new Promise((answer) => waiting.set(id, answer));
}
