// Starts the page as the static edition, whose host is the browser itself.
import { start } from "../page/main.js";
import * as host from "./host.js";

const [asked, system] = [new URLSearchParams(location.search).get("__theme"), matchMedia("(prefers-color-scheme: dark)")];
system.onchange = () => document.body.classList.toggle("dark", ["light", "dark"].includes(asked) ? asked === "dark" : system.matches);
system.onchange();
document.getElementById("pp-unserved").remove();
start(document.querySelector("main"), host, host.upload);
