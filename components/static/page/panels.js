// Draws a picture's panels: HTML at once, and a chart as soon as it has a width.
import { make } from "./elements.js";

const FOCUSABLE = "button, input, select, [tabindex]";
const PAINTED_MS = 150;
let plotly;

/** Load Plotly, trying again for as long as the server is out of reach. */
export async function loadPlotly() {
  while (!window.Plotly) {
    await (plotly ??= new Promise((done) => {
      const again = () => setTimeout(() => done((plotly = null)), 1000);
      document.head.append(make("script", { src: document.getElementById("pp-plotly").href, onload: () => (window.Plotly ? done() : again()), onerror: again }));
    }));
  }
}

/** Wait until a picture can be drawn. */
export const ready = (picture) => picture?.panels.some((panel) => panel.figure) && loadPlotly();

// Plotly places its tooltips wrongly under CSS zoom. So in projector mode the style sheet takes the
// zoom back off each chart, and the chart's own type is enlarged.
function enlarge(part, by) {
  for (const [name, value] of Object.entries(part)) {
    if (name.endsWith("font") && typeof value?.size === "number") value.size *= by;
    else if (value && typeof value === "object" && typeof value[0] !== "number") enlarge(value, by);
  }
}

function plot(chart) {
  const width = chart.clientWidth;
  if (!width || chart.plotted === width) return;
  chart.plotted = width;
  const figure = JSON.parse(chart.figure);
  const zoom = +getComputedStyle(chart).getPropertyValue("--pp-zoom") || 1;
  if (zoom !== 1) {
    enlarge(figure, zoom);
    for (const side in figure.layout.margin) figure.layout.margin[side] *= zoom;
  }
  const layout = { ...figure.layout, width, height: (figure.layout.height ?? 300) * zoom };
  window.Plotly.react(chart, figure.data, layout, { displayModeBar: false });
  // A point whose `customdata` holds settings sets them when it is clicked.
  chart.removeAllListeners("plotly_click");
  chart.on("plotly_click", ({ points: [{ customdata }] }) => customdata?.constructor === Object && window.paperplay.open(chart, customdata));
}

const widths = new ResizeObserver((entries) => entries.forEach(({ target }) => setTimeout(() => target.isConnected && plot(target))));

/** Draw the main charts in an element that were waiting to be shown. The observer draws the others. */
export function plotWaiting(element) {
  element.querySelectorAll(".pp-chart:not([data-more] *)").forEach(plot);
}

/** Let go of the charts in an element that is about to be emptied. */
export function release(element) {
  for (const chart of element.querySelectorAll(".pp-chart")) {
    widths.unobserve(chart);
    window.Plotly.purge(chart);
  }
}

function drawChart(panel, figure) {
  let chart = panel.querySelector(".pp-chart");
  // A new chart under the main picture is left to the observer, so that the main one is painted first.
  const waits = !chart && panel.closest("[data-more]");
  if (!chart) {
    panel.replaceChildren((chart = make("div", { className: "pp-chart" })));
    widths.observe(chart);
  }
  if (chart.figure === figure) return;
  Object.assign(chart, { figure, plotted: 0 });
  if (!waits) plot(chart);
}

// New HTML replaces the old whole, so that no field keeps an old value. The focus and the scrolling stay.
function drawHtml(panel, html) {
  const [before, focused] = [[...panel.querySelectorAll(FOCUSABLE)], document.activeElement];
  const scrolled = [...panel.querySelectorAll("div[class]")].filter((box) => box.scrollTop).map((box) => [box.className, box.scrollTop]);
  release(panel);
  panel.innerHTML = html;
  for (const [className, top] of scrolled) panel.getElementsByClassName(className)[0]?.scrollTo({ top });
  if (!before.includes(focused)) return;
  const after = [...panel.querySelectorAll(FOCUSABLE)];
  (after.find((field) => field.name && field.name === focused.name) ?? after[before.indexOf(focused)])?.focus({ preventScroll: true });
}

/** Draw each of a picture's panels in its element. With `keeps`, HTML that is the same is left alone. */
export function draw(elements, panels, keeps = false) {
  elements.forEach((element, i) => {
    const { figure, html } = panels[i];
    if (figure) drawChart(element, figure);
    else if (!keeps || element.html !== html) drawHtml(element, html);
    element.html = html;
  });
  if (!window.Plotly) setTimeout(loadPlotly, PAINTED_MS); // for the next tab, while the visitor looks at this one
}
