// <pp-pad>: a pad to draw a digit on. It is read as the training digits were: scaled to the height of a
// 32 x 32 bitmap, whose 4 x 4 blocks are counted. Those 64 numbers become the setting `ask`.
(() => {
  const SIDE = 128;

  function trace(pen, strokes, width, place = (point) => point) {
    Object.assign(pen, { lineWidth: width, lineCap: "round", lineJoin: "round" });
    for (const stroke of strokes) {
      pen.beginPath();
      for (const point of [stroke[0], ...stroke]) pen.lineTo(...place(point));
      pen.stroke();
    }
  }

  function counts(strokes) {
    const [xs, ys] = [0, 1].map((axis) => strokes.flat().map((point) => point[axis]));
    const middle = (values) => (Math.min(...values) + Math.max(...values)) / 2;
    const extent = (values) => Math.max(...values) - Math.min(...values) || 1;
    const [x, y, down] = [middle(xs), middle(ys), 27 / extent(ys)];
    const across = Math.min(down, 16 / extent(xs));
    const pen = new OffscreenCanvas(32, 32).getContext("2d");
    trace(pen, strokes, 5, (point) => [16 + (point[0] - x) * across, 16 + (point[1] - y) * down]);
    const found = Array(64).fill(0);
    const { data } = pen.getImageData(0, 0, 32, 32);
    for (let i = 0; i < 1024; i++) found[8 * (i >> 7) + ((i & 31) >> 2)] += data[4 * i + 3] > 127;
    return found.join(",");
  }

  customElements.define("pp-pad", class extends HTMLElement {
    connectedCallback() {
      if (!window.paperplay?.run) return;
      this.innerHTML = `<canvas width="${SIDE}" height="${SIDE}" aria-label="A pad to draw on"></canvas>
        <button class="pp-action">Classify</button> <button class="pp-action">Wipe</button>`;
      const [canvas, classify, wipe] = this.children;
      const pen = Object.assign(canvas.getContext("2d"), { strokeStyle: "#2b8cd6" });
      let strokes = [];
      const extend = (event) => {
        const { left, top, width } = canvas.getBoundingClientRect();
        strokes.at(-1).push([event.clientX - left, event.clientY - top].map((at) => (at * SIDE) / width));
        trace(pen, strokes.slice(-1), 12);
      };
      canvas.onpointerdown = (event) => {
        canvas.setPointerCapture(event.pointerId);
        strokes.push([]);
        extend(event);
      };
      canvas.onpointermove = (event) => canvas.hasPointerCapture(event.pointerId) && extend(event);
      classify.onclick = () => strokes.length && paperplay.run(this, { ask: counts(strokes) });
      wipe.onclick = () => {
        strokes = [];
        pen.clearRect(0, 0, SIDE, SIDE);
      };
    }
  });
})();
