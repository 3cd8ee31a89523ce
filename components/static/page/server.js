// Calls to the host: a server's `calls.py`, or the static edition's `host.js`. A call that gets no answer is made again.
import { measureScreen, quoted } from "./elements.js";
import { browserId, windowId } from "./storage.js";

const LONGEST_PAUSE_MS = 2000;
let gradio;

const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

/** Take the two functions through which a Gradio component reaches its server. */
export function connect(server, upload) {
  gradio = { server, upload };
}

/** Make a call, for as long as it is `wanted`. It gives null if it is no longer. */
export async function call(name, fields = {}, wanted = () => true) {
  const patience = name === "follow" ? 10000 : 120000;
  for (let tries = 1; wanted(); tries++) {
    let timer;
    const silence = new Promise((end) => (timer = setTimeout(end, patience)));
    const answer = await Promise.race([gradio.server.call({ name, window: windowId, owner: browserId, ...fields }).catch(() => null), silence]);
    clearTimeout(timer);
    if (answer || tries > 1) document.getElementById("pp-offline").hidden = Boolean(answer);
    if (answer) return answer;
    measureScreen();
    await sleep(Math.min(250 * tries, LONGEST_PAUSE_MS));
  }
  return null;
}

/** Upload a file, and give its path on the server. */
export async function upload(file) {
  const sent = await gradio.upload(file).catch(() => null);
  if (sent?.path) return sent.path;
  throw new Error(`${quoted(file.name)} could not be uploaded. It may be too large, or the server out of reach.`);
}
