"""`align-sam.landscape`: the optimisers' paths down the valley, and the arrows of one update."""

import itertools
import math
from collections.abc import Sequence

from markupsafe import Markup

from backend.core.contract.numerals import fixed
from backend.engines.align_sam.outputs import AlignSamStepRow, LandscapeResult
from backend.engines.align_sam.spec import ALIGN, EDGES, PAPER, SGD
from components.draw import charts
from components.draw.markup import changing_text, figures, frames, html, join, legend, titled
from components.draw.planes import Plane, frame_at, player
from components.tabs.align_sam.colours import COLOURS

_CONTOURS = (0.15, 0.35, 0.65, 1.1, 1.8, 3, 5)  # in widths of the valley
_SAME_PLACE = 1e-6  # optimisers that end this near each other took the same path


def _trajectory(result: LandscapeResult, name: str) -> list[AlignSamStepRow]:
    return [row for row in result.tables["steps"] if row["method"] == name]


def _current_frame(result: LandscapeResult) -> int:
    return frame_at(result.settings["moment"], len(_trajectory(result, SGD)))


def _contours(result: LandscapeResult, plane: Plane) -> list[Markup]:
    valley = result.tables["valley"]
    polygons = []
    for level in _CONTOURS:
        upper = [(row["x"], row["y"] + level * row["width"]) for row in valley]
        lower = [(row["x"], row["y"] - level * row["width"]) for row in reversed(valley)]
        points = plane.points(upper + lower)
        polygons.append(html('<polygon points="{}" fill="#009e7314" stroke="#009e7330"/>', points))
    return polygons


def loss_map(result: LandscapeResult) -> Markup:
    """Draw the valley from above, with each optimiser's path as an animation."""
    plane = Plane((-EDGES[0], EDGES[0]), (-EDGES[1], EDGES[1]), 480, 320)
    now = _current_frame(result)
    paths, markers = [], []
    for name, colour in COLOURS.items():
        places = [row["place"] for row in _trajectory(result, name)]
        lengths = [
            math.dist(a, b) * plane.width / (2 * EDGES[0]) for a, b in itertools.pairwise(places)
        ]
        # One dash as long as the path so far reveals the path frame by frame.
        dashes = [f"{sum(lengths[:i]):.0f} 99999" for i in range(len(places))]
        revealed = frames(now, **{"stroke-dasharray": dashes})
        path = '<polyline points="{}" {} fill="none" stroke="{}" stroke-width="1.5" opacity="0.8"/>'
        paths.append(html(path, plane.points(places), revealed, colour))
        at = frames(now, cx=[plane.x(x) for x, _ in places], cy=[plane.y(y) for _, y in places])
        markers.append(
            html('<circle r="8" {} fill="{}" stroke="#fff" stroke-width="2"/>', at, colour)
        )
    labels = Markup(
        '<text x="80" y="308">deepest, but narrow</text>'
        '<text x="395" y="308">shallower, but wide</text>'
    )
    captions = [f"Step {row['step']}" for row in _trajectory(result, SGD)]
    caption = changing_text(now, captions)
    marks = join(_contours(result, plane) + paths + markers)
    drawing = marks + labels + plane.places(PAPER.controls, "x", "y")
    return titled(
        html("The loss of two weights<small>Greener is lower. Click to start elsewhere.</small>"),
        plane.svg("Four optimisers' paths down a valley that widens to the right", drawing)
        + legend(COLOURS)
        + player("moment", now, len(captions), 120, caption),
    )


def _arrow(start: Sequence[float], end: Sequence[float]) -> str:
    """Return an arrow's SVG path, in pixels from the middle of a square of side 240."""
    tail, tip = complex(start[0], -start[1]), complex(end[0], -end[1])
    back = (tail - tip) / (abs(tail - tip) or 1) * min(9, abs(tail - tip))
    corners = (tail, tip, tip + back * (1 + 0.5j), tip, tip + back * (1 - 0.5j))
    return "M" + " ".join(f"{120 + z.real:.0f},{120 + z.imag:.0f}" for z in corners)


def _with_length(vector: Sequence[float], length: float) -> list[float]:
    return [length * value / (math.hypot(*vector) or 1) for value in vector]


def perturbation_arrows(result: LandscapeResult) -> Markup:
    """Draw Align-SAM's perturbation as the sum of its uphill and its downhill part."""
    weight, now = result.settings["weight"], _current_frame(result)
    radius = 112 / (weight + 1)  # ρ, in pixels
    uphill, downhill, total = [], [], []
    for row in _trajectory(result, ALIGN):
        main = _with_length(row["main"], weight * radius)
        auxiliary = _with_length(row["auxiliary"] or (0, 0), radius)
        epsilon = [a - b for a, b in zip(main, auxiliary, strict=True)]
        uphill.append(_arrow((0, 0), main))
        downhill.append(_arrow(main, epsilon))
        total.append(_arrow((0, 0), epsilon))
    # The arrows often lie in one line, so one is drawn wide and one is set aside a little.
    arrows = (
        (total, charts.PAPER, Markup('stroke-width="11" opacity="0.45"')),
        (downhill, charts.GOOD, Markup('transform="translate(9 0)"')),
        (uphill, charts.BASELINE, Markup()),
    )
    paths = join(
        html('<path {} stroke="{}" {}/>', frames(now, d=outlines), colour, style)
        for outlines, colour, style in arrows
    )
    marks = html(
        '<circle cx="120" cy="120" r="{:.0f}" fill="#8b929c14" stroke="#8b929c" '
        'stroke-dasharray="3 4"/>'
        '<text x="120" y="{:.0f}">ρ</text>'
        '<g fill="none" stroke-width="3" stroke-linejoin="round" stroke-linecap="round">{}</g>'
        '<circle cx="120" cy="120" r="4" fill="#8b929c"/>',
        radius,
        134 + radius,
        paths,
    )
    plane = Plane((-1, 1), (-1, 1), 240, 240)
    picture = plane.svg("The arrows that make up Align-SAM's perturbation", marks)
    key = legend(
        {
            "1. uphill for the main batch": charts.BASELINE,
            "2. downhill for the auxiliary batch": charts.GOOD,
            "3. the perturbation: take the gradient there": charts.PAPER,
        }
    )
    return titled(
        "Align-SAM's perturbation ε",
        html('<div class="pp-squares"><div>{}</div></div>{}', picture, key),
    )


def ends(result: LandscapeResult) -> Markup:
    """Tabulate where each optimiser ends."""
    rows = (
        [row["method"], fixed(row["width"]), fixed(row["train"], 3), fixed(row["test"], 3)]
        for row in result.tables["ends"]
    )
    heads = ["Valley's width", "Training loss", "Test loss, on a shifted landscape"]
    return titled("Where each one ends", figures(heads, rows))


def say(result: LandscapeResult) -> Markup:
    """Compare the valley's width and the loss on new data where the optimisers end."""
    metrics = result.metrics
    sentence = html(
        "Plain gradient descent (SGD) ends where the valley is {} wide, SAM at {}, Align-SAM at "
        "<b>{}</b>, and SAM with twice the radius at {}. On new data their losses are {}, {}, "
        "<b>{}</b> and {}.",
        fixed(metrics["sgd_width"]),
        fixed(metrics["sam_width"]),
        fixed(metrics["align_width"]),
        fixed(metrics["double_width"]),
        fixed(metrics["sgd_test"], 3),
        fixed(metrics["sam_test"], 3),
        fixed(metrics["align_test"], 3),
        fixed(metrics["double_test"], 3),
    )
    if metrics["align_from_sam"] < _SAME_PLACE:
        sentence += " Align-SAM's path hides SAM's."
    return sentence
