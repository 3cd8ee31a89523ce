"""Align-SAM: four optimisers in a valley, the arrows of one step, and training on noisy labels."""

import itertools
import math
from collections.abc import Sequence

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.results import Record, Result
from backend.engines.align_sam.spec import ALIGN, DOUBLE, EDGES, KEYS, PAPER, SAM, SGD
from components.draw import answers, charts
from components.draw.markup import figures, frames, html, join, legend, titled
from components.draw.planes import Plane, frame_at, player
from components.draw.view import Html, Plot, Section, Tab, View, number

COLOURS = {SGD: charts.REFERENCE, SAM: charts.BASELINE, DOUBLE: charts.PURPLE, ALIGN: charts.PAPER}
_CONTOURS = (0.15, 0.35, 0.65, 1.1, 1.8, 3, 5)  # in widths of the valley


def _walk(result: Result, name: str) -> list[Record]:
    return [row for row in result.tables["steps"] if row["method"] == name]


def _now(result: Result) -> int:
    return frame_at(result.settings["moment"], len(_walk(result, SGD)))


def _map(result: Result) -> Markup:
    box, now = Plane((-EDGES[0], EDGES[0]), (-EDGES[1], EDGES[1]), 480, 320), _now(result)
    valley, marks, walkers = result.tables["valley"], [], []
    for level in _CONTOURS:
        edge = [
            (r["x"], r["y"] + side * level * r["width"]) for side in (1, -1) for r in valley[::side]
        ]
        marks.append(
            html('<polygon points="{}" fill="#009e7314" stroke="#009e7330"/>', box.points(edge))
        )
    for name, colour in COLOURS.items():
        places = [row["place"] for row in _walk(result, name)]
        steps = [
            math.dist(a, b) * box.width / (2 * EDGES[0]) for a, b in itertools.pairwise(places)
        ]
        drawn = [f"{sum(steps[:i]):.0f} 99999" for i in range(len(places))]
        at = frames(now, cx=[box.x(x) for x, _ in places], cy=[box.y(y) for _, y in places])
        path = '<polyline points="{}" {} fill="none" stroke="{}" stroke-width="1.5" opacity="0.8"/>'
        marks.append(
            html(path, box.points(places), frames(now, **{"stroke-dasharray": drawn}), colour)
        )
        walkers.append(
            html('<circle r="8" {} fill="{}" stroke="#fff" stroke-width="2"/>', at, colour)
        )
    words = (
        '<text x="80" y="308">deepest, but narrow</text><text x="395" y="308">shallower, but '
        "wide</text>"
    )
    said = [f"Step {row['step']}" for row in _walk(result, SGD)]
    caption = html("<span {}>{}</span>", frames(now, text=said), said[now])
    drawing = join(marks + walkers) + Markup(words) + box.places(PAPER.controls, "x", "y")
    return titled(
        html("The loss of two weights<small>Greener is lower. Click to start elsewhere.</small>"),
        box.svg("Four optimisers' paths down a valley that widens to the right", drawing)
        + legend(COLOURS)
        + player("moment", now, len(said), 120, caption),
    )


def _arrow(start: Sequence[float], end: Sequence[float]) -> str:
    """A path, in a plane of its own."""
    tail, tip = complex(start[0], -start[1]), complex(end[0], -end[1])
    back = (tail - tip) / (abs(tail - tip) or 1) * min(9, abs(tail - tip))
    corners = (tail, tip, tip + back * (1 + 0.5j), tip, tip + back * (1 - 0.5j))
    return "M" + " ".join(f"{120 + z.real:.0f},{120 + z.imag:.0f}" for z in corners)


def _scaled(vector: Sequence[float], length: float) -> list[float]:
    return [length * value / (math.hypot(*vector) or 1) for value in vector]


def _step(result: Result) -> Markup:
    weight, rows, now = result.settings["weight"], _walk(result, ALIGN), _now(result)
    unit = 112 / (weight + 1)
    mains = [_scaled(row["main"], weight * unit) for row in rows]
    seconds = [_scaled(row["auxiliary"], unit) for row in rows]
    pushes = [
        [a - b for a, b in zip(*pair, strict=True)] for pair in zip(mains, seconds, strict=True)
    ]
    arrows = {
        "1. uphill for the main batch": (charts.BASELINE, [_arrow((0, 0), end) for end in mains]),
        "2. downhill for a second batch": (charts.GOOD, list(map(_arrow, mains, pushes))),
        "3. the push: take the gradient there": (
            charts.PAPER,
            [_arrow((0, 0), end) for end in pushes],
        ),
    }
    # They often lie in one line, so the second is set aside a little, and the third is drawn wide.
    looks = map(Markup, ("", 'transform="translate(9 0)"', 'stroke-width="11" opacity="0.45"'))
    paths = [
        html('<path {} stroke="{}" {}/>', frames(now, d=d), colour, look)
        for (colour, d), look in zip(arrows.values(), looks, strict=True)
    ][::-1]
    marks = html(
        '<circle cx="120" cy="120" r="{0:.0f}" fill="#8b929c14" stroke="#8b929c" '
        'stroke-dasharray="3 4"/><text x="120" y="{1:.0f}">ρ</text><g fill="none" stroke-width="3" '
        'stroke-linejoin="round" stroke-linecap="round">{2}</g><circle cx="120" cy="120" r="4" '
        'fill="#8b929c"/>',
        *(unit, 134 + unit, join(paths)),
    )
    picture = Plane((-1, 1), (-1, 1), 240, 240).svg(
        "The arrows that make up Align-SAM's push", marks
    )
    key = legend({name: colour for name, (colour, _) in arrows.items()})
    return titled(
        "Align-SAM's push at this step",
        html('<div class="pp-squares"><div>{}</div></div>{}', picture, key),
    )


def _ends(result: Result) -> Markup:
    rows = (
        [r["method"], f"{r['width']:.2f}", f"{r['train']:.3f}", f"{r['test']:.3f}"]
        for r in result.tables["ends"]
    )
    heads = ["Valley's width", "Training loss", "Loss on new data, which shifts the land"]
    return titled("Where each one ends", figures(heads, rows))


def _say(result: Result) -> Markup:
    return html(
        "Plain gradient descent (SGD) ends where the valley is {sgd_width:.2f} wide, SAM where it "
        "is {sam_width:.2f}, and Align-SAM <b>{align_width:.2f}</b>. On new data their losses are "
        "{sgd_test:.3f}, {sam_test:.3f} and <b>{align_test:.3f}</b>.",
        **result.metrics,
    )


def _curve(title: str, key: str, axis: dict[str, object]) -> Plot:
    def draw(result: Result) -> Figure:
        lines = charts.lines(result.tables["curve"], COLOURS, "step", key)
        across = charts.steps_axis(result.settings["updates"])
        return charts.figure(title, lines, 290, xaxis=across, yaxis=axis)

    return Plot(draw)


def _slices(result: Result) -> Figure:
    title = "The loss, the steepest way out"
    if not (rows := result.tables["slices"]):
        return charts.awaited(title, 290)
    lines = charts.lines(rows, COLOURS, "distance", "loss")
    for line in lines:
        line["name"] += f": sharpness {number(result, KEYS[line['name']] + '_sharpness'):.1f}"
    across, up = {"title": "distance from the trained weights"}, {"title": "training loss"}
    return charts.figure(title, lines, 290, xaxis=across, yaxis=up)


def _say_trained(result: Result) -> Markup:
    return html(
        "With {0:.0%} of the training labels wrong, SGD gets {sgd_accuracy:.1%} of the test right, "
        "SAM {sam_accuracy:.1%}, SAM at twice the radius {double_accuracy:.1%}, and Align-SAM "
        "<b>{align_accuracy:.1%}</b>.",
        result.settings["noise"],
        **result.metrics,
    )


_CARD = Markup(
    '<path d="M10 15C40 15 45 20 55 95C65 20 70 25 100 25S130 80 170 80S215 25 232 20" fill="none" '
    'stroke="#009e73" stroke-width="4" stroke-linejoin="round"/><circle cx="55" cy="66" r="6" '
    'fill="#8b929c"/><circle cx="170" cy="67" r="11" fill="#2b8cd6"/>'
)

TAB = Tab(
    paper=PAPER,
    intro="Weights in a narrow valley of the loss fail when the data shifts a little. SAM looks "
    "uphill before each step, and so finds wide ones. Align-SAM also asks a second batch of data.",
    controls=("radius", "jitter", "weight"),
    views=(
        View(
            PAPER.experiment("landscape"), (Html(_map, 2), Html(_step)), _say, more=(Html(_ends),)
        ),
    ),
    sections=(
        Section(
            "Train on wrong labels",
            "A small network learns real handwritten digits, some of them mislabelled. To learn "
            "those by heart takes sharp weights, which SAM avoids.",
            View(
                PAPER.experiment("train"),
                (
                    _curve("Accuracy on the clean test", "accuracy", {"tickformat": ".0%"}),
                    _curve("Wrong labels learned by heart", "memorised", charts.SHARE),
                ),
                _say_trained,
                under=(
                    Plot(_slices),
                    _curve(
                        "How well two batches agree",
                        "agreement",
                        {"title": "cosine of their gradients"},
                    ),
                ),
                more=(Html(answers.digit), Html(answers.answers)),
                verb="Train",
            ),
            ("noise", "rho", "updates", "ask"),
        ),
    ),
    measure="accuracy on clean test digits (higher is better)",
    card=_CARD,
)
