// Small helpers for the document. Text always goes in as text.

/** Make an element with these properties and children. */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Make a button whose press runs the action that it `does`. */
export function button(does, text, value = "", className = "pp-action") {
  const element = make("button", { className, value }, text);
  element.dataset.does = does;
  return element;
}

/** Set an element's text, unless it has it already, since a screen reader announces every change. */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Replace an element's children only when `key` changes, so that a button in it keeps the focus. */
export function fill(element, key, children) {
  if (element.filledFor === key) return;
  element.filledFor = key;
  element.replaceChildren(...children());
}

/** A file of some text, or of bytes written in base 64. */
export const asFile = ({ name, text, base64 }) => new File([base64 ? Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0)) : text], name);

/** Have the browser save such a file. */
export function save(file) {
  const link = make("a", { href: URL.createObjectURL(asFile(file)), download: file.name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

/**
 * Tell the style sheet which part of the page is on the screen. Another site's frame, such as the
 * Hub's, is as tall as the whole page, so what is fixed to its edges or middle is out of sight.
 */
export function measureScreen() {
  if (window.top === window) return;
  const probe = make("div", { style: "position: fixed; inset: 0; visibility: hidden" });
  const observer = new IntersectionObserver(([{ intersectionRect: seen, isIntersecting }]) => {
    const { style } = document.documentElement;
    style.setProperty("--pp-above", `${isIntersecting ? seen.top : 0}px`);
    style.setProperty("--pp-below", `${isIntersecting ? innerHeight - seen.bottom : 0}px`);
    observer.disconnect();
    probe.remove();
  });
  observer.observe(document.body.appendChild(probe));
}

/** Show a message until it is closed, or for twenty seconds. */
export function notify(text) {
  const notices = document.getElementById("pp-notices");
  [...notices.children].find((other) => other.firstChild.textContent === text)?.remove();
  const notice = make("p", { className: "pp-notice", role: "alert" }, text, button("dismiss", "Close"));
  notices.append(notice);
  measureScreen();
  setTimeout(() => notice.remove(), 20000);
}

export const quoted = (text) => `“${text}”`;
export const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
