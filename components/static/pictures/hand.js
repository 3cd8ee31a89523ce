// <pp-hand joints="index middle ring little thumb-across thumb">: a hand in three dimensions.
// Each joint runs from -1 (lifted) to 1 (bent). Dragging or the arrow keys turn every hand alike.
// `lit` gives the place of the digit to colour. Without it, those that move most are coloured.
// x runs across the palm, y along the fingers, and z out of the palm.
(() => {
  const FINGERS = [[-25, 64, 62], [-8, 68, 68], [9, 65, 63], [25, 58, 50]]; // knuckle x, y; length
  const PALM = [[-17, 2, 0], [17, 2, 0], [25, 30, 0], [25, 56, 0], [9, 63, 0], [-8, 66, 0], [-25, 62, 0], [-25, 24, 0]];
  const WRIST = [[0, -14, 0], [0, 6, 0]];
  const SKIN = "#b9c0ca";
  const EYE = 420;
  const view = { turn: 0.7, tilt: 0.15 };
  const radians = (degrees) => (degrees * Math.PI) / 180;
  const within = (value, low, high) => Math.min(Math.max(value, low), high);

  // A chain of bones from its root. `aim` gives a bone's direction from the sum of the turns so far.
  function chain(root, lengths, turns, aim) {
    let angle = 0;
    const points = [root];
    lengths.forEach((length, i) => {
      const direction = aim((angle += radians(turns[i])));
      points.push(points[i].map((at, axis) => at + length * direction[axis]));
    });
    return points;
  }

  function finger([x, y, length], bend) {
    const turns = bend > 0 ? [8 + 50 * bend, 10 + 70 * bend, 6 + 36 * bend] : [8 + 42 * bend, 10 + 9 * bend, 6 + 6 * bend];
    const bones = [0.45, 0.31, 0.24].map((share) => share * length);
    return chain([x, y, 0], bones, turns, (a) => [(x / 170) * Math.cos(a), Math.cos(a), Math.sin(a)]);
  }

  function thumb(across, bend) {
    const turns = [-52 + 24 * across + 14 * bend, 14 + 34 * bend, 10 + 46 * bend];
    const out = 0.3 + 0.2 * Math.max(bend, 0);
    return chain([-20, 14, 3], [26, 21, 16], turns, (a) => [Math.sin(a), Math.cos(a) * (1 - out / 3), out]);
  }

  function project([x, y, z]) {
    const [sideways, forward] = [x * Math.cos(view.turn) - z * Math.sin(view.turn), x * Math.sin(view.turn) + z * Math.cos(view.turn)];
    const depth = forward * Math.cos(view.tilt) + (y - 62) * Math.sin(view.tilt);
    const up = (y - 62) * Math.cos(view.tilt) - forward * Math.sin(view.tilt);
    const near = EYE / (EYE - depth);
    return { x: +(sideways * near).toFixed(1), y: +(-up * near).toFixed(1), depth };
  }

  const path = (points, width, colour, more = "") =>
    `<path d="M${points.map((p) => `${p.x},${p.y}`).join("L")}" stroke="${colour}" stroke-width="${width}" ${more}/>`;

  function digit(points, width, colour) {
    const joints = points.slice(1, -1).map((p) => `<circle cx="${p.x}" cy="${p.y}" r="1.7" fill="#0005"/>`);
    const shine = path(points, width / 3, "#ffffff40", 'transform="translate(-2 -1.5)"');
    const root = { x: (3 * points[0].x + points[1].x) / 4, y: (3 * points[0].y + points[1].y) / 4 };
    return path([root, ...points.slice(1)], width + 2, "#5d6673") + path(points, width, colour) + shine + joints.join("");
  }

  function draw(values, named) {
    const [index, middle, ring, little, across, bend] = values.map((value) => within(value || 0, -1.2, 1.2));
    const moved = [index, middle, ring, little, Math.hypot(across, bend)].map(Math.abs);
    const lit = moved.map((amount, i) => (named ? i === +named : amount >= Math.max(0.3, 0.75 * Math.max(...moved))));
    const digits = [...[index, middle, ring, little].map((value, i) => finger(FINGERS[i], value)), thumb(across, bend)]
      .map((points, i) => ({ points: points.map(project), width: i < 4 ? 13.5 : 15, colour: lit[i] ? "currentColor" : SKIN }))
      .sort((a, b) => a.points[1].depth - b.points[1].depth)
      .map(({ points, width, colour }) => digit(points, width, colour));
    const [edge, wrist] = [[...PALM, PALM[0]].map(project), WRIST.map(project)];
    const palm = (grow, paint) => path(wrist, 28 + grow, paint, 'stroke-linecap="butt"') + path(edge, 16 + grow, paint, `fill="${paint}"`);
    const parts = Math.cos(view.turn) > 0 ? [palm(0, SKIN), ...digits] : [...digits, palm(0, SKIN)];
    return `<svg viewBox="-80 -84 160 166" width="100%" height="100%" fill="none" stroke-linecap="round" stroke-linejoin="round" aria-hidden="true">${palm(2, "#5d6673")}${parts.join("")}</svg>`;
  }

  function turn(by, tilt) {
    view.turn += by;
    view.tilt = within(view.tilt + tilt, -1, 1);
    document.querySelectorAll("pp-hand").forEach((hand) => hand.render());
  }

  class Hand extends HTMLElement {
    static observedAttributes = ["joints", "lit"];

    constructor() {
      super();
      this.attachShadow({ mode: "open" });
      this.onpointerdown = (event) => this.setPointerCapture(event.pointerId);
      this.onpointermove = (event) => this.hasPointerCapture(event.pointerId) && turn(-event.movementX / 60, event.movementY / 90);
      this.onkeydown = (event) => {
        const by = { ArrowLeft: 0.2, ArrowRight: -0.2 }[event.key];
        if (by) turn(by, 0);
      };
    }

    attributeChangedCallback() {
      this.render();
    }

    render() {
      this.shadowRoot.innerHTML = draw(this.getAttribute("joints").split(" ").map(Number), this.getAttribute("lit"));
    }
  }
  customElements.define("pp-hand", Hand);

  // A hand among finger sliders follows them as they are dragged.
  document.addEventListener("input", ({ target }) => {
    const form = target.closest?.(".pp-poser");
    const values = [...(form?.querySelectorAll("input") ?? [])].map((slider) => slider.value);
    form?.querySelector("pp-hand").setAttribute("joints", values.join(" "));
  });
})();
