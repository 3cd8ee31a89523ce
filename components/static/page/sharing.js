// A tab's link, as `links.py` reads it, and the box that shows it. Both follow the tab's state.
import { make, quoted, write } from "./elements.js";
import { nameOf } from "./reasons.js";
import { call } from "./server.js";

const LONGEST_LINK = 8000; // what web servers commonly accept
const CODE_PAUSE_MS = 200;
const LOCAL = ["localhost", "127.0.0.1", "0.0.0.0", "[::1]"];

/**
 * Write the query that restores a tab, and list in words what it leaves out.
 * Usual values are spelled out, so that a link outlives a change of them, unless it is to be `short`.
 */
export function link(state, { typed = false, hide = [], modes = [], short = false } = {}) {
  const { id, controls, opening, views } = state.manifest;
  const query = new URLSearchParams({ tab: id });
  const without = new Map();
  for (const [name, value] of Object.entries(state.values)) {
    const isText = controls[name].kind === "text";
    if (value === opening[name] && (short || isText)) continue;
    const tooLong = isText && `${query}&${new URLSearchParams({ [name]: value })}`.length > LONGEST_LINK - 1000;
    if (state.isTyped(name) && !typed) without.set(name, `your ${quoted(controls[name].label)}`);
    else if (tooLong) without.set(name, `${quoted(controls[name].label)}, which is too long for a link`);
    else query.set(name, value);
  }
  for (const { experiment, input } of views) {
    const file = state.file(input);
    if (file) without.set(experiment, file.missing ? "a missing file" : `your upload, ${nameOf(file)}`);
  }
  const hidden = Object.keys(controls).filter((name) => hide.includes(name) || name in state.hidden);
  if (hidden.length) query.set("hide", hidden.join());
  if (without.size) query.set("without", [...without.keys()].join());
  for (const mode of modes) query.set(mode, 1);
  return { query: `?${query}`.replaceAll("%2C", ","), leftOut: [...new Set(without.values())] };
}

async function drawCode(box, address) {
  const holder = box.querySelector(".pp-qr-box");
  const wanted = () => box.querySelector(".pp-link input").value === address;
  holder.replaceChildren();
  await new Promise((wake) => setTimeout(wake, CODE_PAUSE_MS));
  const answer = await call("code", { text: address }, wanted);
  if (answer?.html && wanted()) holder.innerHTML = answer.html;
}

/** Bring an open box in line with the state, and give its address. */
export function show(box, state) {
  if (box.hidden) return null;
  const ticked = (name) => [...box.querySelectorAll(`[name=${name}]:checked`)].map((tick) => tick.value);
  const modes = [...ticked("modes"), ...(state.part === "claims" ? ["claim"] : [])];
  const chosen = { typed: ticked("typed").length > 0, hide: ticked("hide") };
  const { query, leftOut } = link(state, { ...chosen, modes });
  const [address, field] = [location.origin + location.pathname + query, box.querySelector(".pp-link input")];
  if (field.value !== address) drawCode(box, (field.value = address));
  const embedded = `${location.origin + location.pathname + link(state, { ...chosen, short: true }).query}&embed=1&show=${box.querySelector("[name=embedded]").value}`;
  const frame = make("iframe", { title: `Paperplay: ${box.querySelector("[name=embedded] :checked").textContent}`, width: "100%", height: 620, style: "border: 0" });
  box.querySelector(".pp-embedding textarea").value = Object.assign(frame, { src: embedded }).outerHTML;
  const listed = new Intl.ListFormat("en").format(leftOut);
  write(box.querySelector(".pp-left-out"), leftOut.length ? `This link leaves out ${listed}. Whoever opens it is told so.` : "");
  box.querySelector("[name=typed]").parentElement.hidden = !Object.keys(state.values).some((name) => state.isTyped(name));
  for (const tick of box.querySelectorAll("[name=hide]")) tick.parentElement.hidden = tick.value in state.hidden;
  box.querySelector(".pp-local").hidden = !LOCAL.includes(location.hostname);
  return address;
}
