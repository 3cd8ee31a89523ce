// A view's pictures as files, as they are on the screen: PNG of any, and SVG of a chart or a drawing.
import { button, make, notify, save } from "./elements.js";

const SCALE = 2;
const PADDING = 12;
const SVG = "http://www.w3.org/2000/svg";
const LEAST_DRAWN = 0.4; // the share of a picture that one drawing must cover, to stand for it
const PAINT = /^(fill|stroke|font-(family|size|weight|style)|text-anchor|dominant-baseline|opacity|paint-order|vector-effect|display$|visibility|stop-|image-rendering|shape-rendering|mix-blend)/;

const area = (element) => element.getBoundingClientRect().width * element.getBoundingClientRect().height;
const written = (element) => new XMLSerializer().serializeToString(element);
const background = () => getComputedStyle(document.getElementById("pp-app")).getPropertyValue("--body-background-fill") || "#fff";
const titleOf = (panel, i) => (panel.querySelector(".pp-title")?.firstChild ?? panel.querySelector(".gtitle"))?.textContent.trim() || `Picture ${i + 1}`;

function drawingOf(panel) {
  const drawings = [...panel.querySelectorAll("svg:not(svg svg)")];
  return panel.querySelector(".pp-chart") ?? drawings.find((one) => area(one) >= LEAST_DRAWN * panel.offsetWidth * panel.scrollHeight);
}

function asAddress(blob) {
  return new Promise((done) => Object.assign(new FileReader(), { onload: ({ target }) => done(target.result) }).readAsDataURL(blob));
}

/** The page's rules as they apply at this width, with the fonts in use written into them. */
async function styleText(rules) {
  const texts = [...rules].map(async (rule) => {
    if (rule instanceof CSSMediaRule) return matchMedia(rule.conditionText).matches ? styleText(rule.cssRules) : "";
    if (!(rule instanceof CSSFontFaceRule)) return rule instanceof CSSImportRule ? "" : rule.cssText;
    const [, address] = rule.cssText.match(/url\("?([^")]+)/) ?? [];
    const isUsed = getComputedStyle(document.getElementById("pp-app")).fontFamily.includes(rule.style.getPropertyValue("font-family").replaceAll('"', ""));
    const font = isUsed && address && (await fetch(new URL(address, rule.parentStyleSheet.href ?? document.baseURI)).catch(() => null));
    return font?.ok ? rule.cssText.replace(address, await asAddress(await font.blob())) : "";
  });
  return (await Promise.all(texts)).join("");
}

/** A copy of a panel that needs no script, inside bare copies of its ancestors, which the rules name. */
function detached(panel) {
  let copy = panel.cloneNode(true);
  const twins = [...copy.querySelectorAll("canvas, input")];
  panel.querySelectorAll("canvas, input").forEach((one, i) => {
    if (one.matches("canvas")) twins[i].replaceWith(make("img", { src: one.toDataURL(), width: one.offsetWidth, height: one.offsetHeight }));
    else twins[i].setAttribute("value", one.value);
  });
  for (const tool of copy.querySelectorAll(".pp-play, .pp-action[data-save]")) tool.style.visibility = "hidden";
  copy.style.cssText = `width:${panel.offsetWidth}px !important;margin:${PADDING}px !important`;
  for (let parent = panel.parentElement; parent; parent = parent.parentElement) {
    copy = make("div", { className: parent.className.replace("pp-projector", ""), id: parent.id, style: "display:contents !important" }, copy);
  }
  return copy;
}

async function htmlAsSvg(panel) {
  const size = { width: panel.offsetWidth + 2 * PADDING, height: heightOf(panel) + 2 * PADDING };
  const [image, inner] = ["svg", "foreignObject"].map((tag) => document.createElementNS(SVG, tag));
  for (const element of [image, inner]) for (const side in size) element.setAttribute(side, size[side]);
  const styles = await Promise.all([...document.styleSheets, ...document.adoptedStyleSheets].map((sheet) => styleText(sheet.cssRules)));
  const { font, color } = getComputedStyle(panel);
  inner.append(make("div", { style: `font:${font};color:${color}` }, make("style", {}, styles.join("")), detached(panel)));
  image.append(inner);
  return image;
}

// A panel is as tall as its row, which may be far more than its own picture.
function heightOf(panel) {
  const range = document.createRange();
  range.selectNodeContents(panel);
  const [box, contents] = [panel.getBoundingClientRect(), range.getBoundingClientRect()];
  return Math.ceil(Math.min((contents.bottom - box.top) * (panel.offsetWidth / box.width), panel.offsetHeight));
}

/** A drawing as a file of its own, with its colours written into each mark. */
function drawingAsSvg(drawing) {
  const layers = drawing.matches("svg") ? [drawing] : [...drawing.querySelectorAll(".main-svg")]; // Plotly has several
  const [image, ...above] = layers.map((layer) => {
    const copy = layer.cloneNode(true);
    const twins = [copy, ...copy.querySelectorAll("*")];
    [layer, ...layer.querySelectorAll("*")].forEach((mark, i) => {
      const [style, inherited] = [getComputedStyle(mark), i && getComputedStyle(mark.parentElement)];
      for (const name of style) {
        const value = PAINT.test(name) && style.getPropertyValue(name);
        if (value && (!i || name === "opacity" || mark.hasAttribute(name) || mark.style.getPropertyValue(name) || value !== inherited.getPropertyValue(name))) {
          twins[i].style.setProperty(name, value.replace(/url\("[^#"]*#/, 'url("#'));
        }
      }
      twins[i].removeAttribute("data-frames");
    });
    return copy;
  });
  for (const layer of above) image.append(...layer.children);
  image.querySelectorAll(".hoverlayer, .draglayer").forEach((layer) => layer.remove());
  image.setAttribute("width", layers[0].clientWidth);
  image.setAttribute("height", layers[0].clientHeight);
  image.style.background = background();
  return image;
}

async function asPng(image) {
  const picture = make("img", { src: `data:image/svg+xml,${encodeURIComponent(written(image))}` });
  await picture.decode();
  const canvas = make("canvas", { width: SCALE * picture.width, height: SCALE * picture.height });
  const pen = Object.assign(canvas.getContext("2d"), { fillStyle: background() });
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.drawImage(picture, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL().split(",")[1];
}

/** List the pictures that are on show, in a view's Download menu. */
export function offer(view) {
  const row = (panel, i) => {
    const title = titleOf(panel, i);
    const kinds = ["PNG", ...(drawingOf(panel) ? ["SVG"] : [])].map((kind) => Object.assign(button("savePicture", kind, i, ""), { ariaLabel: `${title}, as ${kind}` }));
    for (const kind of kinds) kind.dataset.needsCurrent = "";
    return make("p", {}, make("span", {}, title), ...kinds);
  };
  const isShown = (panel) => panel.offsetWidth && panel.firstChild && !panel.closest("details:not([open])");
  view.element.querySelector(".pp-picture-files").replaceChildren(...view.panels.flatMap((panel, i) => (isShown(panel) ? [row(panel, i)] : [])));
}

export async function savePicture(view, index, kind) {
  const [panel, name] = [view.panels[index], `${view.name}-${index + 1}.${kind.toLowerCase()}`];
  try {
    if (kind === "SVG") save({ name, text: written(drawingAsSvg(drawingOf(panel))) });
    else save({ name, base64: await asPng(await htmlAsSvg(panel)) });
  } catch {
    notify("This browser could not make a file of the picture. The Report holds it too.");
  }
}
