// Mends, for keyboards and screen readers, what Gradio writes into the page.
(() => {
  let waiting = false;
  function mend() {
    waiting = false;
    // A wide formula scrolls, so the keyboard must reach it.
    document.querySelectorAll(".katex-display:not([tabindex])").forEach((formula) => (formula.tabIndex = 0));
    // Someone who speaks to their computer calls a button by the words that it shows.
    document.querySelectorAll("button.upload-container[aria-label]").forEach((button) => button.removeAttribute("aria-label"));
  }
  new MutationObserver(() => {
    if (!waiting) setTimeout(mend, 400);
    waiting = true;
  }).observe(document.documentElement, { childList: true, subtree: true });
})();
