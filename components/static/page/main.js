// Starts the page, once Gradio has placed its frame.
import "../pictures/hand.js";
import "../pictures/pad.js";
import "../pictures/player.js";
import * as actions from "./actions.js";
import * as authoring from "./authoring.js";
import * as editors from "./editors.js";
import * as handles from "./handles.js";
import * as navigation from "./navigation.js";
import { loadPlotly } from "./panels.js";
import { call, connect } from "./server.js";

const WARM_AFTER_MS = 2000; // so that getting ready for later pictures does not hold up the first

export async function start(element, server, upload) {
  connect(server, upload);
  actions.listen(element);
  editors.listen(element);
  handles.listen(element);
  document.getElementById("pp-app").inert = false;
  await navigation.start();
  authoring.start();
  setTimeout(() => loadPlotly().then(() => call("warm")), WARM_AFTER_MS);
}
