// What a student's name picks. `lesson.py` picks the same, so the name never has to leave the browser.
const SEEDS = 1e9;

export const plainName = (name) => name.normalize("NFKC").toLowerCase().split(/[\s\x1c-\x1f\x85]+/).filter(Boolean).join(" ");

function hash(text) {
  const value = new TextEncoder().encode(text).reduce((sum, byte) => Math.imul(sum ^ byte, 0x01000193), 0x811c9dc5);
  return (value ^ (value >>> 16)) >>> 0;
}

/** A step's personal settings for this name. An empty list stands for any seed. */
export function pickedBy(name, personal) {
  const pick = ([setting, values]) => {
    const number = hash(`${plainName(name)}\n${setting}`);
    return [setting, values.length ? values[number % values.length] : number % SEEDS];
  };
  return Object.fromEntries(Object.entries(personal).map(pick));
}
