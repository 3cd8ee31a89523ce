"""The opening view: the layer's echo from ever more states, their σ, the error and the poles."""

import json
import math

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.results import Record, Result
from backend.core.contract.settings import Number
from backend.engines.compressm.spec import PAPER
from components.draw import answers, charts
from components.draw.charts import column
from components.draw.markup import html, join, legend, titled
from components.draw.planes import Plane, around
from components.draw.view import Html, Plot, View

LOG = {"type": "log", "dtick": 1, "exponentformat": "power"}


def decades(top: float, values: list[float]) -> list[float]:
    """A log axis that rounding errors cannot stretch."""
    return [math.log10(max(min(values), top * 1e-7) / 2), math.log10(top * 2)]


def _values(result: Result) -> Figure:
    rows = result.tables["values"]
    sigma = column(rows, "sigma")
    bars: dict[str, object] = {"type": "bar", "x": column(rows, "rank"), "y": sigma}
    bars |= {
        "marker": {
            "color": [charts.PAPER if row["kept"] else "rgba(139,146,156,0.5)" for row in rows]
        }
    }
    return charts.figure(
        "How much each state matters",
        [bars],
        350,
        xaxis={"title": "state (blue ones stay)"},
        yaxis=LOG
        | {"title": "its strength σ (Hankel singular value)", "range": decades(sigma[0], sigma)},
    )


def _poles(result: Result) -> Markup:
    box = Plane((-1.08, 1.08), (-1.08, 1.08), 280, 280)
    styles = {
        False: 'r="3" fill="#8b929c"',
        True: 'r="6" fill="none" stroke="#2b8cd6" stroke-width="2"',
    }
    dots = (
        html(
            '<circle cx="{}" cy="{}" {}/>',
            box.x(r["real"]),
            box.y(r["imaginary"]),
            Markup(styles[r["cut"]]),
        )
        for r in result.tables["poles"]
    )
    marks = html(
        '<circle cx="140" cy="140" r="129.6" fill="#8b929c14" stroke="#8b929c"/><path d="M10 '
        '140h260M140 10v260" stroke="#8b929c40"/><text x="140" y="134">forgets at once</text><text '
        'x="140" y="62">remembers long ↑</text>{}',
        join(dots),
    )
    picture = box.svg("The poles in the unit disc, before and after the cut", marks)
    key = legend({"before": charts.REFERENCE, "after the cut": charts.PAPER})
    return titled(
        "Each state's pole λ", html('<div class="pp-squares"><div>{}</div></div>{}', picture, key)
    )


def _errors(result: Result) -> Figure:
    rows = result.tables["errors"]
    x, (lower, upper, error) = (
        column(rows, "states"),
        (column(rows, k) for k in ("lower", "upper", "error")),
    )
    lines = [
        charts.line("No cut does better", charts.REFERENCE, x, lower, "dot"),
        charts.line("Keeping the strongest does no worse", charts.REFERENCE, x, upper, "dash")
        | {"fill": "tonexty", "fillcolor": "rgba(139,146,156,0.12)"},
        charts.line("Measured", charts.PAPER, x, error, dots=True) | {"cliponaxis": True},
    ]
    return charts.figure(
        "The error, between its bounds",
        lines,
        350,
        xaxis={"title": "states kept"},
        yaxis=LOG
        | {
            "title": "error at the worst frequency",
            "range": decades(max(upper + error) or 1, lower),
        },
        shapes=[charts.rule("x", result.metrics["states"] or 0, charts.PAPER)],
    )


def _echo(result: Result) -> Figure:
    rows = result.tables["echo"]
    lines = [
        charts.line(name, colour, column(rows, "step"), column(rows, key))
        for name, colour, key in (
            ("Before", charts.REFERENCE, "full"),
            ("After the cut", charts.PAPER, "cut"),
        )
    ]
    across = {"title": "steps after a pulse at the first input"}
    return charts.figure(
        "The echo, before and after your cut",
        lines,
        300,
        xaxis=across,
        yaxis={"title": "first output"},
    )


def _missed(echo: list[float], full: list[float]) -> float:
    return math.dist(echo, full) / (math.hypot(*full) or 1)


def _say(result: Result) -> Markup:
    return html(
        "The cut keeps <b>{states}</b> of {full_states} states, and this one echo is "
        "<b>{0:.0%}</b> off. Measured against the layer's strongest response, no wave is off by "
        "more than <b>{relative_error:.1%}</b>.",
        _missed(*(column(result.tables["echo"], key) for key in ("cut", "full"))),
        **result.metrics,
    )


def _rung(row: Record, box: Plane, full: list[float], chosen: bool) -> Markup:
    control = PAPER.controls["tolerance"]
    assert isinstance(control, Number)
    return html(
        '<button data-set="{}" aria-pressed="{}"{}><b>{} state{}</b><svg viewBox="0 0 {} {}" '
        'preserveAspectRatio="none" aria-hidden="true"><polyline points="{}"/><polyline '
        'points="{}"/></svg><span>{:.0%} off</span></button>',
        json.dumps({"tolerance": round(row["tolerance"], 6)}),
        *(json.dumps(chosen), " disabled" * (row["tolerance"] > control.high)),
        *(row["states"], "s" * (row["states"] > 1), box.width, box.height),
        *(
            box.points(enumerate(full)),
            box.points(enumerate(row["echo"])),
            _missed(row["echo"], full),
        ),
    )


def _ladder(result: Result) -> Markup:
    full, states = column(result.tables["echo"], "full"), result.metrics["states"]
    box = Plane((0, len(full) - 1), around(full), 400, 60)
    rungs = (_rung(row, box, full, row["states"] == states) for row in result.tables["ladder"])
    key = legend(
        {
            f"all {result.metrics['full_states']} states": charts.REFERENCE,
            "after a cut": charts.PAPER,
        },
        "Time runs to the right. Click a row to cut there.",
    )
    title = "Strike the layer once: how many states make its echo?"
    return titled(title, html('<div class="pp-ladder">{}</div>{}', join(rungs), key))


def _take(result: Result) -> Markup:
    return answers.take_away(
        result.tables.get("files", []), "Its λ, B and C, in a file that NumPy opens."
    )


VIEW = View(
    PAPER.experiment("reduce"),
    (Html(_ladder, 5), Plot(_values, 3), Plot(_errors, 3)),
    _say,
    more=(Plot(_echo, 4), Html(_poles, 2), Html(_take)),
)
