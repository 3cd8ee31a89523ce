// Runs Paperplay's own Python under Pyodide, and hands each call to `browser.py`, one at a time.
let python, answer;
let turn = Promise.resolve();

async function got(address) {
  const response = await fetch(address);
  if (!response.ok) throw new Error(`${address}: ${response.status}`);
  return response;
}

async function start(address) {
  const { runtime, folder, archives, lazy } = await (await got(address)).json();
  const at = (name) => new URL(`../${name}`, address).href;
  const fetching = Promise.all(archives.map(async (name) => (await got(at(name))).arrayBuffer()));
  const [{ loadPyodide }, { default: createPyodideModule }] = await Promise.all(["pyodide.js", "pyodide.asm.js"].map((name) => import(at(runtime + name))));
  python = await loadPyodide({ indexURL: at(runtime), createPyodideModule, env: { PYTHONDONTWRITEBYTECODE: "1" } });
  for (const archive of await fetching) python.unpackArchive(archive, "zip", { extractDir: folder });
  // An asset is fetched when Python first reads it, so a tab downloads only its own.
  for (const [path, name] of Object.entries(lazy)) python.FS.createLazyFile(...placed(`${folder}/${path}`), at(name), true, false);
  python.pyimport("sys").path.insert(0, folder);
  answer = python.pyimport("components.site.browser").answer;
}

function placed(path) {
  const [, parent, name] = path.match(/^(.*)\/([^/]*)$/s);
  python.FS.mkdirTree(parent);
  return [parent, name];
}

async function take({ contents, id, sent, files }) {
  if (contents) return start(contents);
  for (const [path, file] of files) python.FS.writeFile(placed(path).join("/"), new Uint8Array(await file.arrayBuffer()));
  postMessage({ id, answer: answer(sent) });
}

onmessage = ({ data }) => {
  turn = turn.then(() => take(data)).catch((error) => (console.warn(error), postMessage({})));
};
