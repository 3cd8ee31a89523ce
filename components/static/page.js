// What the page does without the server: batching changes, the address bar, pins and files.
window.paperplay = (() => {
  const MOST_PINS = 3;
  const timers = new Map();
  const shown = new Set();
  let current = "home";

  // Update a view. A burst of changes gives one request: at its end if `rests`, else as it goes.
  function poke(view, delay, rests) {
    if (!shown.has(view) || (timers.has(view) && !rests)) return;
    clearTimeout(timers.get(view));
    const fire = () => {
      timers.delete(view);
      const button = document.querySelector(`#${view} .pp-poke`);
      if (button) button.click();
      else poke(view, 100, false); // its tab is still being mounted
    };
    timers.set(view, setTimeout(fire, delay));
  }

  const addressed = () => new URLSearchParams(location.search).get("tab") ?? "home";

  // Every request keeps the browser busy for a moment, so views that wait for Run go last.
  const soon = (view) => (document.querySelector(`#${view}:not(.pp-follows)`) ? 800 : 50);

  function refresh(tab = addressed()) {
    for (const view of shown) if (view.startsWith(`view-${tab}-`)) poke(view, soon(view), true);
  }

  function withLook(query) {
    const next = new URLSearchParams(query);
    for (const [name, value] of new URLSearchParams(location.search)) {
      if (["__theme", "projector"].includes(name)) next.set(name, value);
    }
    return `?${next}`;
  }

  function opened(tab, views, group) {
    if (group) lastOf.set(group, tab);
    // Gradio also selects Home as it starts, when the address may name another tab.
    if (tab !== current && tab !== addressed()) history.pushState(null, "", withLook({ tab }));
    current = tab;
    for (const view of views.filter((view) => !shown.has(view))) {
      shown.add(view);
      poke(view, 50, false);
    }
    // A chart that was hidden while the window changed size still has its old width.
    setTimeout(() => window.dispatchEvent(new Event("resize")), 50);
  }

  // A group of tabs was chosen: `members` holds each one's views. It shows the one that was seen last.
  const lastOf = new Map();
  function entered(members) {
    const names = Object.keys(members);
    const tab = [addressed(), lastOf.get(names[0]), names[0]].find((name) => names.includes(name));
    opened(tab, members[tab], names[0]);
  }

  const way = (tab) => document.getElementById(`pp-go-${tab}`);
  const follow = () => (way(addressed()) ?? way("home")).click();
  // Home is open already, or has been left by a quick visitor.
  const start = () => when(".pp-go", () => (addressed() !== "home" && way(addressed()) ? follow() : paperplay.arrived()));
  window.addEventListener("popstate", follow);
  document.addEventListener("click", (event) => {
    const link = event.target.closest?.('a[href^="?tab="]');
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    history.pushState(null, "", withLook(link.getAttribute("href")));
    window.scrollTo(0, 0);
    follow();
  });

  // Pictures can set controls: by a click on `data-set`, which holds their values; by a menu
  // `data-picks`, whose options do; by a field `data-sets`, named after its setting; or by the fields
  // in `data-gathers`, which make up one setting. A click on `data-save` downloads `data-text`, or
  // `data-base64`, under that name.
  let wanted = {};
  const asked = () => JSON.stringify(wanted);

  function set(source, values) {
    wanted = values;
    source.closest('[id^="tab-"]').querySelector(".pp-set").click();
  }

  document.addEventListener("click", (event) => {
    const source = event.target.closest?.("[data-set]");
    if (!source) return;
    set(source, JSON.parse(source.dataset.set));
    if (source.dataset.reveal) reveal(source.dataset.reveal);
  });
  document.addEventListener("click", (event) => {
    const source = event.target.closest?.("[data-save]");
    if (!source) return;
    const { save: name, text, base64 } = source.dataset;
    save({ name, text: text ?? Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0)) });
  });
  // A click on `data-places` sets two settings, across and up. For each it holds the name, the values at
  // the element's two edges, and the setting's least, greatest and step.
  document.addEventListener("click", ({ target, clientX, clientY }) => {
    if (!target.matches?.("[data-places]")) return;
    const box = target.getBoundingClientRect();
    const shares = [(clientX - box.left) / box.width, (box.bottom - clientY) / box.height];
    const placed = JSON.parse(target.dataset.places).map(([name, from, to, low, high, step], i) => {
      const value = Math.round((from + shares[i] * (to - from)) / step) * step;
      return [name, Math.min(Math.max(value, low), high)];
    });
    set(target, Object.fromEntries(placed));
  });
  const rounded = (field) => String(field.step === "any" ? +(+field.value).toPrecision(4) : field.value);
  document.addEventListener("input", ({ target }) => {
    const readout = target.closest?.(".pp-editor label")?.querySelector("output");
    if (readout) readout.textContent = rounded(target);
  });
  document.addEventListener("change", ({ target }) => {
    const form = target.closest?.("[data-gathers]");
    if (form) {
      form.dataset.values = JSON.stringify({ ...JSON.parse(form.dataset.values), [target.name]: rounded(target) });
      set(form, { [form.dataset.gathers]: form.dataset.values });
    } else if (target.matches?.("[data-picks]")) set(target, JSON.parse(target.value));
    else if (target.matches?.("[data-sets]")) set(target, { [target.name]: target.value });
    else return;
    keepFocus(target);
  });

  // The new result replaces the picture, and with it the field that the keyboard was on.
  let watcher;
  function keepFocus(field) {
    const panel = field.closest(".pp-panel");
    watcher?.disconnect();
    watcher = new MutationObserver(() => {
      if (field.isConnected) return;
      watcher.disconnect();
      const again = [...panel.querySelectorAll("[name]")].find((other) => other.name === field.name);
      if (document.activeElement === document.body) again?.focus({ preventScroll: true });
    });
    watcher.observe(panel, { childList: true, subtree: true });
  }

  function clear(value, usual) {
    if (value !== usual) setTimeout(refresh, 100); // a control in a closed fold reports no change of its own
    return usual;
  }

  function save(parcel) {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([parcel.text]));
    link.download = parcel.name;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  }

  function add(parent, tag, className) {
    return parent.appendChild(Object.assign(document.createElement(tag), { className }));
  }

  // Freeze a copy of a view's pictures below it. Pins live in this browser tab alone.
  function pin(source) {
    const view = source.closest(".pp-view");
    const sentence = view.querySelector(".pp-sentence p");
    if (!sentence) return;
    const pins = view.querySelector(".pp-pins");
    const box = add(pins, "div", "pp-pin");
    pins.prepend(box);
    const head = add(box, "div", "pp-pin-head");
    add(head, "b", "").textContent = "Pinned";
    const unpin = add(head, "button", "");
    unpin.textContent = "Unpin";
    unpin.onclick = () => remove(box);
    view.querySelectorAll(".pp-pictures").forEach((row) => freeze(row, add(box, "div", "pp-pin-row")));
    for (const line of [sentence, ...view.querySelectorAll(".pp-about p:not(details p)")]) {
      box.append(line.cloneNode(true));
    }
    [...pins.children].slice(MOST_PINS).forEach(remove);
  }

  function freeze(row, copy) {
    const panels = [...row.querySelectorAll(".pp-panel")];
    const cells = panels.map(() => add(copy, "div", ""));
    panels.forEach((panel, i) => (cells[i].style.flexGrow = panel.style.flexGrow));
    panels.forEach((panel, i) => {
      const chart = panel.querySelector(".js-plotly-plot");
      if (chart) {
        const [data, layout] = JSON.parse(JSON.stringify([chart.data, chart.layout]));
        window.Plotly.newPlot(cells[i], data, layout, { responsive: true });
      } else {
        cells[i].innerHTML = panel.querySelector(".pp-title").parentElement.innerHTML;
        cells[i].querySelectorAll("input, select, button").forEach((field) => (field.disabled = true));
      }
    });
  }

  function remove(box) {
    box.querySelectorAll(".js-plotly-plot").forEach((chart) => window.Plotly.purge(chart));
    box.remove();
  }

  function reveal(id) {
    document.getElementById(id).scrollIntoView({ behavior: "smooth", block: "center" });
  }

  // Act on an element once its tab has been mounted.
  function when(selector, act, tries = 300) {
    const element = document.querySelector(selector);
    if (element) act(element);
    else if (tries) setTimeout(when, 100, selector, act, tries - 1);
  }

  // The pictures above it push a view down as they arrive, so wait for the first of them.
  function revealOnceDrawn(id) {
    const first = `[id^="tab-"]:has(#${id}) .pp-follows:not(:has(.pp-starting))`;
    when(first, () => when(`#${id} .pp-sentence p`, () => setTimeout(reveal, 400, id)));
  }

  function reopened(experiment) {
    if (!experiment) return;
    refresh(experiment.split(".")[0]);
    revealOnceDrawn(`view-${experiment.replace(".", "-")}`);
  }

  // What each button `data-does`.
  const does = {
    pin,
    export(source) {
      wanted = source.textContent;
      source.closest(".pp-view").querySelector(".pp-export").click();
    },
  };
  document.addEventListener("click", (event) => {
    const source = event.target.closest?.("[data-does]");
    if (source) does[source.dataset.does](source);
  });

  return { start, poke, refresh, opened, entered, reopened, save, reveal, revealOnceDrawn, asked, clear, set, keepFocus, when, does };
})();
