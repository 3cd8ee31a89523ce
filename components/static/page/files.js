// The visitor's files: uploading them, and the list of them under Your data.
import { button, fill, make, notify, quoted, randomId } from "./elements.js";
import { upload } from "./server.js";

const originals = new Map(); // each part's file, in case the server loses its copy
const PHOTO_PIXELS = 640; // the shorter side of a photo that had to be made smaller

const megabytes = (files) => files.reduce((sum, { size = 0 }) => sum + size, 0) / 1e6;

function tooLarge(files, limit) {
  if (files.length === 1) return `${quoted(files[0].name)} is over the limit of ${limit} MB.`;
  return `These files come to ${Math.ceil(megabytes(files))} MB, which is over the limit of ${limit} MB. Nothing was uploaded. Choose fewer or smaller ones.`;
}

/** Make photos smaller, one at a time to spare a phone's memory. What the browser cannot open stays as it is. */
async function shrink(files) {
  const smaller = [];
  for (const file of files) {
    const photo = await createImageBitmap(file).catch(() => null);
    const scale = photo ? PHOTO_PIXELS / Math.min(photo.width, photo.height) : 1;
    if (scale < 1) {
      const canvas = new OffscreenCanvas(Math.round(photo.width * scale), Math.round(photo.height * scale));
      Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "high" }).drawImage(photo, 0, 0, canvas.width, canvas.height);
      const type = file.type === "image/png" ? file.type : "image/jpeg";
      smaller.push(new File([await canvas.convertToBlob({ type, quality: 0.92 })], file.name, { type }));
    } else smaller.push(file);
    photo?.close();
  }
  return smaller;
}

/** Upload chosen files for one kind of input. They join those that it has, or replace them. */
export async function add(tab, index, chosen) {
  const { state } = tab;
  const { inputs, uploadMB } = state.manifest;
  const { many, joins, photos } = inputs[index];
  let files = many ? chosen : chosen.slice(0, 1);
  const joined = () => (joins && !state.files[index]?.missing ? state.files[index] : null);
  const count = files.length + (joined()?.parts.length ?? 0);
  if (many && count > many) return notify(`That would make ${count} files, which is over the limit of ${many}.`);
  const fits = () => megabytes([...(joined()?.parts ?? []), ...files]) <= uploadMB;
  if (files.length < chosen.length) notify(`One file is read here, so only ${quoted(files[0].name)} was taken.`);
  const box = tab.element.querySelector(`[data-input="${index}"]`);
  const turn = (box.turn = inputs[index].joins ? 0 : randomId());
  const example = () => JSON.stringify(inputs[index].replaces.map((name) => state.values[name]));
  const before = example();
  box.ariaBusy = true;
  try {
    if (photos && !fits()) files = await shrink(files);
    if (!fits()) throw new Error(tooLarge([...(joined()?.parts ?? []), ...files], uploadMB));
    const shrunk = files.filter((file) => !chosen.includes(file)).length;
    if (shrunk) notify(`To keep within ${uploadMB} MB, your browser made ${shrunk} of the photos smaller. They are still larger than what the model sees.`);
    const sent = async (file) => ({ id: randomId(), name: file.name, size: file.size, path: await upload(file) });
    const parts = await Promise.all(files.map(sent));
    parts.forEach((part, i) => originals.set(part.id, files[i]));
    if (box.turn !== turn) return; // a later choice of file has taken its place
    const overtaken = example() !== before; // by text that was typed while the file was on its way
    const kept = joined();
    state.endTour();
    if (kept) state.useAgain(index);
    state.addFile(index, [...(kept?.parts ?? []), ...parts]);
    if (overtaken) state.setAside(index);
    tab.update();
  } catch (error) {
    notify(error.message);
  } finally {
    box.ariaBusy = false;
  }
}

/** A part for a file that a lesson holds. The server will not know it, and so `uploadAgain` sends it. */
export function standIn(id, file) {
  originals.set(id, file);
  return { id, name: file.name, size: file.size, path: "" };
}

/** Upload a file that the server has lost, and say whether that worked. If not, it is missing. */
export async function uploadAgain(state, index, file) {
  const held = state.files[index];
  const isHeld = held?.parts.every((part, i) => part.id === file.parts[i]?.id);
  try {
    for (const part of file.parts) {
      if (!originals.has(part.id)) throw new Error("The page was reloaded since.");
      part.path = await upload(originals.get(part.id));
    }
    if (isHeld) held.parts = structuredClone(file.parts);
    return true;
  } catch {
    if (isHeld && held.active) held.missing = true;
    return false;
  }
}

/** List the files of one kind of input. */
export function show(box, file) {
  const index = box.dataset.input;
  const row = ({ id, name }) => {
    const remove = Object.assign(button("removeFile", "Remove", id), { ariaLabel: `Remove ${name}` });
    return make("li", {}, make("span", {}, name), remove);
  };
  const standing = () => {
    if (file.missing) return ["Choose the file again to carry on."];
    return file.active ? ["Selected."] : ["Set aside.", button("useAgain", "Use it again", index)];
  };
  fill(box.querySelector(".pp-files"), JSON.stringify(file), () =>
    file ? [...file.parts.filter((part) => part.name).map(row), make("li", { className: "pp-standing" }, ...standing())] : [],
  );
}
