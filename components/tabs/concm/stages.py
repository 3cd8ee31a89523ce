"""`concm.stages`: the classes' means moving to their targets on a ring, and prototypes' errors."""

import math

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import fixed, percent
from backend.core.contract.rows import RowWithMethod
from backend.engines.concm.findings import CONCM, FIXED
from backend.engines.concm.outputs import ConcmClassRow, ConcmFrameRow, StagesResult
from backend.engines.concm.spec import PAPER
from components.draw import charts
from components.draw.markup import changing_text, frames, html, join, titled
from components.draw.planes import Plane, frame_at, player
from components.draw.view import Html, Plot, View
from components.tabs.concm import accuracies

_DISC = Plane((-1.36, 1.36), (-1.36, 1.36), 340, 340)


def _spoke(creature: ConcmClassRow, angle: float, cosines: list[float | None], now: int) -> Markup:
    """One class: its portrait outside the rim, and a dot as far out as its cosine with its target.

    `cosines` has a value for each frame, which is None before the class has arrived.
    """
    x, y = math.sin(angle), math.cos(angle)
    radii = [0 if cosine is None else max(cosine, 0) for cosine in cosines]
    dot_x = [_DISC.x(radius * x) for radius in radii]
    dot_y = [_DISC.y(radius * y) for radius in radii]
    portrait_x, portrait_y = _DISC.x(1.2 * x), _DISC.y(1.2 * y)
    return html(
        "<g {visible}><title>{name}</title>"
        '<circle cx="{portrait_x}" cy="{portrait_y}" r="18" fill="#f2f4f7"/>'
        '<image href="{picture}" x="{left:.1f}" y="{top:.1f}" width="36" height="36"/>'
        '<line x1="{target_x}" y1="{target_y}" {line_end} stroke="{colour}"/>'
        '<circle r="{size}" {centre} fill="{colour}"/></g>',
        visible=frames(now, opacity=[0 if cosine is None else 1 for cosine in cosines]),
        name=creature["name"],
        portrait_x=portrait_x,
        portrait_y=portrait_y,
        picture=creature["picture"],
        left=portrait_x - 18,
        top=portrait_y - 18,
        target_x=_DISC.x(x),
        target_y=_DISC.y(y),
        line_end=frames(now, x2=dot_x, y2=dot_y),
        colour=charts.PAPER if creature["new"] else charts.BASELINE,
        size=6 if creature["new"] else 4,
        centre=frames(now, cx=dot_x, cy=dot_y),
    )


def _accuracy_caption(row: ConcmFrameRow) -> str:
    if row["novel"] is None:
        return f"old {percent(row['base'])} right"
    return f"old {percent(row['base'])}, new {percent(row['novel'])} right"


def _ring(result: StagesResult, method: str, now: int) -> Markup:
    """One method's classes around a ring, in every frame. `now` is the frame shown first."""
    rows = [row for row in result.tables["frames"] if row["method"] == method]
    classes = result.tables["classes"]
    shapes = [html('<circle cx="170" cy="170" r="125" fill="#8b929c14" stroke="#8b929c60"/>')]
    for label, creature in enumerate(classes):
        cosines = [row["match"][label] if label < len(row["match"]) else None for row in rows]
        shapes.append(_spoke(creature, 2 * math.pi * label / len(classes), cosines, now))
    captions = [_accuracy_caption(row) for row in rows]
    return html(
        "<div>{}<b>{}</b>: {}</div>",
        _DISC.svg(f"{method}: each class's prototype and its target", join(shapes)),
        method,
        changing_text(now, captions),
    )


def _rings(result: StagesResult) -> Markup:
    """ConCM's ring beside the fixed structure's, with a player for the frames."""
    stages = [row["stage"] for row in result.tables["frames"] if row["method"] == CONCM]
    captions = [
        f"Stage {stage}, epoch {frame - stages.index(stage)}" if stage else "Base classes"
        for frame, stage in enumerate(stages)
    ]
    now = frame_at(result.settings["moment"], len(captions))
    rings = join(_ring(result, method, now) for method in (CONCM, FIXED))
    body = html('<div class="pp-squares">{}</div>', rings)
    caption = changing_text(now, captions)
    title = Markup(
        "Each class's dot is pulled out to its target"
        "<small>The rim is a perfect match (cosine 1), and the middle none (0).</small>"
    )
    return titled(title, body + player("moment", now, len(captions), 450, caption))


def _remembered(result: StagesResult) -> Figure:
    """Each method's accuracy on the old classes and on the new, after the last stage."""
    last = {row["method"]: row for row in result.tables["stages"]}
    names = [charts.label(method, 10, 2) for method in last]
    old, new = [row["base"] for row in last.values()], [row["novel"] for row in last.values()]
    labelled = charts.values_above_bars(".0%")
    bars = [
        charts.columns("base (old) classes", charts.BASELINE, names, old) | labelled,
        charts.columns("novel (new) classes", charts.PAPER, names, new) | labelled,
    ]
    yaxis = charts.SHARE | {"title": "test pictures that are named right", "range": [0, 1.08]}
    return charts.figure("What is known after the last stage", bars, 370, yaxis=yaxis)


def _prototype_errors(result: StagesResult) -> Figure:
    errors = {
        "The shots' mean": result.metrics["plain_error"],
        "Calibrated": result.metrics["calibrated_error"],
    }
    return charts.method_bars(
        "Error of a new class's prototype",
        [RowWithMethod(method=name) for name in errors],
        {"Calibrated": charts.PAPER},
        lambda row: errors[row["method"]],
        "1 − cosine with the true mean",
        ".3f",
    )


def _say(result: StagesResult) -> Markup:
    metrics = result.metrics
    return html(
        "Old and new classes count alike in the harmonic accuracy, which over the stages averages "
        "<b>{}</b> with ConCM, {} with the fixed structure and {} with plain prototypes. "
        "Calibration takes a new prototype's error from {} to {}.",
        percent(metrics["concm_harmonic"]),
        percent(metrics["fixed_harmonic"]),
        percent(metrics["plain_harmonic"]),
        fixed(metrics["plain_error"], 3),
        fixed(metrics["calibrated_error"], 3),
    )


VIEW = View(
    PAPER.experiment("stages"),
    (Html(_rings, 7), Plot(_remembered, 3)),
    _say,
    more=(*accuracies.PANELS, Plot(_prototype_errors)),
)
