// A report has no server: its charts are drawn here, and what would set a control is put to rest.
window.paperplay = { set() {} };
for (const chart of document.querySelectorAll("[data-figure]")) {
  const { data, layout } = JSON.parse(chart.dataset.figure);
  window.Plotly.newPlot(chart, data, layout, { responsive: true, displayModeBar: false });
}
for (const field of document.querySelectorAll("button, input, select")) {
  field.disabled = !field.matches("[data-plays], [data-scrubs]");
}
// In a notebook, the frame around this page takes its height.
if (window.frameElement) new ResizeObserver(() => (frameElement.style.height = `${document.body.offsetHeight + 2}px`)).observe(document.body);
