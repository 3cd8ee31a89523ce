// What this browser tab remembers across a reload. It goes when the browser tab is closed, since
// school computers are shared. A browser that refuses storage loses only that memory.
import { randomId } from "./elements.js";

const PREFIX = "paperplay-format-1:";
/** An embedded view remembers nothing, since several in one page would share their storage. */
export const isEmbedded = ["1", "true"].includes(new URLSearchParams(location.search).get("embed"));

export function load(name, storage = "sessionStorage") {
  try {
    return isEmbedded ? null : JSON.parse(window[storage].getItem(PREFIX + name));
  } catch {
    return null;
  }
}

/** Remember a value, and say whether there was room for it. */
export function store(name, value, storage = "sessionStorage") {
  try {
    if (!isEmbedded) window[storage].setItem(PREFIX + name, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

// A teacher's draft of a lesson alone outlasts the browser tab.
export const loadLasting = (name) => load(name, "localStorage");
export const storeLasting = (name, value) => store(name, value, "localStorage");

// A duplicated browser tab starts with a copy of the storage, in which the first is still open.
export const isDuplicate = Boolean(load("open"));
/** The name under which the server keeps this browser tab's runs and private results. */
export const windowId = (!isDuplicate && load("window")) || randomId();
store("window", windowId);
store("open", true);
addEventListener("pageshow", () => store("open", true));
addEventListener("pagehide", () => store("open", false));

/** Tells this browser's windows from a classmate's at the same address, for a fair queue. */
export const browserId = (() => {
  try {
    // Inside another site's frame, browsers give this storage more readily than a cookie.
    return (localStorage[`${PREFIX}browser`] ??= randomId());
  } catch {
    return windowId;
  }
})();
