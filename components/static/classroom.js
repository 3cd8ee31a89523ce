// For a class: the tour, projector mode, hidden controls, resetting a tab, and sharing a link.
(() => {
  const { when, set, does } = paperplay;
  const asked = () => new URLSearchParams(location.search);
  const tabOf = (element) => element.closest('[id^="tab-"]');
  const steps = (tab) => [...tab.querySelectorAll(".pp-step")];
  const place = (element) => steps(tabOf(element)).indexOf(element.closest(".pp-step"));

  // Tells this browser's windows from a classmate's at the same address, for a fair queue.
  if (!/\bpaperplay=/.test(document.cookie)) {
    document.cookie = `paperplay=${crypto.getRandomValues(new Uint32Array(4)).join("-")}; SameSite=Lax; path=/`;
  }

  // Show one step of the tour, or with any other number none.
  function turnTo(tab, index) {
    steps(tab).forEach((step, i) => (step.hidden = i !== index));
    const step = steps(tab)[index];
    if (!step) return;
    step.querySelector(".pp-why").hidden = true;
    for (const option of step.querySelectorAll("[data-right]")) {
      option.setAttribute("aria-pressed", "false");
      option.removeAttribute("aria-disabled");
    }
    set(step, { "@step": [index, 0] });
    step.focus({ preventScroll: true });
    step.scrollIntoView({ block: "nearest" });
  }

  function guess(chosen) {
    if (chosen.hasAttribute("aria-disabled")) return;
    const step = chosen.closest(".pp-step");
    step.querySelectorAll("[data-right]").forEach((option) => option.setAttribute("aria-disabled", "true"));
    chosen.setAttribute("aria-pressed", "true");
    const answer = step.querySelector('[data-right="true"]').textContent;
    step.querySelector(".pp-why b").textContent = chosen.dataset.right === "true" ? "Right." : `Not quite. ${answer}.`;
    step.querySelector(".pp-why").hidden = false;
    set(step, { "@step": [place(step), 1] });
  }

  function reset(source) {
    turnTo(tabOf(source), -1);
    tabOf(source).querySelectorAll(".pp-pin-head button").forEach((unpin) => unpin.click());
    tabOf(source).dataset.shut = "";
    set(source, { "@reset": 1 });
  }

  // A tour may have moved controls that the visitor cannot move back.
  function leaveTour(source) {
    const tab = tabOf(source);
    if (document.getElementById(`hidden-${tab.id}`)) reset(source);
    else turnTo(tab, -1);
    tab.querySelector(".pp-start").focus({ preventScroll: true });
  }

  function project(on) {
    document.documentElement.classList.toggle("pp-projector", on);
    document.querySelector('[data-does="project"]').setAttribute("aria-pressed", on);
    const query = asked();
    if (on) query.set("projector", "1");
    else query.delete("projector");
    history.replaceState(null, "", query.size ? `?${query}` : location.pathname);
    setTimeout(() => window.dispatchEvent(new Event("resize")), 50);
  }

  function hide(tab, names) {
    const selectors = names.map((name) => CSS.escape(name.trim())).flatMap((name) => [
      `#${tab}-${name}`,
      `#${tab}-${name}-file`,
      `#tab-${tab} label:has([data-sets][name=${name}])`,
      `#tab-${tab} .pp-share label:has([value=${name}])`,
    ]);
    const id = `hidden-tab-${tab}`;
    const style = document.getElementById(id) ?? document.head.appendChild(Object.assign(document.createElement("style"), { id }));
    style.textContent = `${selectors.join(",")} { display: none !important; }`;
  }

  Object.assign(does, {
    start: (source) => turnTo(tabOf(source), 0),
    back: (source) => turnTo(tabOf(source), place(source) - 1),
    next: (source) => (steps(tabOf(source))[place(source) + 1] ? turnTo(tabOf(source), place(source) + 1) : leaveTour(source)),
    close: leaveTour,
    guess,
    reset,
    project: () => project(!document.documentElement.classList.contains("pp-projector")),
    enlarge: (code) => code.classList.toggle("pp-large"),
  });
  // Reset puts away the box of a link that no longer shows the tab, until a link is copied again.
  document.addEventListener("click", ({ target }) => target.matches?.(".pp-copy") && delete tabOf(target).dataset.shut);
  document.addEventListener("keydown", ({ key }) => key === "Escape" && document.querySelector(".pp-large")?.click());
  document.addEventListener("change", ({ target }) => {
    if (target.closest?.(".pp-share")) tabOf(target).querySelector(".pp-copy").click();
  });

  // The server has set the controls that the address names. The rest of it is followed here.
  paperplay.arrived = () => {
    const query = asked();
    const tab = CSS.escape(query.get("tab") ?? "home");
    const on = (mode) => ["1", "true"].includes(query.get(mode));
    paperplay.refresh();
    if (on("projector")) project(true);
    if (query.get("hide")) hide(tab, query.get("hide").split(",").filter((name) => name.trim()));
    if (on("tour")) when(`#tab-${tab} .pp-step`, (step) => when(`#tab-${tab} .pp-set`, () => turnTo(tabOf(step), 0)));
    if (on("claim")) paperplay.revealOnceDrawn(`view-${tab}-claim`);
  };

  paperplay.linkOptions = (tab) => {
    const ticked = (name) => [...document.querySelectorAll(`#tab-${tab} .pp-share [name=${name}]:checked`)].map((box) => box.value);
    const base = location.origin + location.pathname;
    return JSON.stringify({ base, typed: ticked("typed").length, hide: ticked("hide"), modes: ticked("modes") });
  };

  // Browsers may refuse, over plain HTTP above all; the link is shown in a box as well.
  paperplay.copy = (shown) => {
    const address = new DOMParser().parseFromString(shown, "text/html").querySelector("input").value;
    navigator.clipboard?.writeText(address).catch(() => {});
  };
})();
