"""The pictures of `compressm.reduce`: impulse responses, singular values, errors and poles."""

import json
import math

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import counted, percent
from backend.core.contract.settings import Number
from backend.engines.compressm.outputs import CompressmSizeRow, ReduceResult
from backend.engines.compressm.spec import PAPER
from components.draw import answers, charts
from components.draw.markup import html, join, legend, titled
from components.draw.planes import Plane, around
from components.draw.view import Html, Plot, View
from components.tabs.compressm.axes import log_axis

_FULL_POLE = Markup('r="3" fill="#8b929c"')
_REDUCED_POLE = Markup('r="6" fill="none" stroke="#2b8cd6" stroke-width="2"')


def _singular_values(result: ReduceResult) -> Figure:
    rows = result.tables["values"]
    sigma = [row["sigma"] for row in rows]
    colours = [charts.PAPER if row["kept"] else "rgba(139,146,156,0.5)" for row in rows]
    ranks = [row["rank"] for row in rows]
    return charts.figure(
        "Hankel singular values",
        [{"type": "bar", "x": ranks, "y": sigma, "marker": {"color": colours}}],
        350,
        xaxis={"title": "state (blue ones stay)"},
        yaxis=log_axis("σ: how much the state matters", sigma[0], sigma),
    )


def _poles(result: ReduceResult) -> Markup:
    plane = Plane((-1.08, 1.08), (-1.08, 1.08), 280, 280)
    dots = (
        html(
            '<circle cx="{}" cy="{}" {}/>',
            plane.x(row["real"]),
            plane.y(row["imaginary"]),
            _REDUCED_POLE if row["cut"] else _FULL_POLE,
        )
        for row in result.tables["poles"]
    )
    marks = html(
        '<circle cx="140" cy="140" r="129.6" fill="#8b929c14" stroke="#8b929c"/>'
        '<path d="M10 140h260M140 10v260" stroke="#8b929c40"/>'
        '<text x="140" y="134">forgets at once</text>'
        '<text x="140" y="62">remembers long ↑</text>{}',
        join(dots),
    )
    picture = plane.svg("The poles in the unit disc, before and after the reduction", marks)
    key = legend({"full": charts.REFERENCE, "reduced": charts.PAPER})
    body = html('<div class="pp-squares"><div>{}</div></div>{}', picture, key)
    return titled("Each state's pole λ", body)


def _errors(result: ReduceResult) -> Figure:
    rows = result.tables["errors"]
    states = [row["states"] for row in rows]
    lower = [row["lower"] for row in rows]
    upper = [row["upper"] for row in rows]
    error = [row["error"] for row in rows]
    lines = [
        charts.line("Lower bound", charts.REFERENCE, states, lower, "dot"),
        charts.line("Upper bound, if the largest σ stay", charts.REFERENCE, states, upper, "dash")
        | {"fill": "tonexty", "fillcolor": "rgba(139,146,156,0.12)"},
        charts.line("Measured", charts.PAPER, states, error, dots=True) | {"cliponaxis": True},
    ]
    return charts.figure(
        "The error, between its bounds",
        lines,
        350,
        xaxis={"title": "states kept"},
        yaxis=log_axis("error at the worst frequency", max(upper + error) or 1, lower),
        shapes=[charts.rule("x", result.metrics["states"], charts.PAPER)],
    )


def _impulse_response(result: ReduceResult) -> Figure:
    rows = result.tables["echo"]
    steps = [row["step"] for row in rows]
    return charts.figure(
        "The impulse response",
        [
            charts.line("Full", charts.REFERENCE, steps, [row["full"] for row in rows]),
            charts.line("Reduced", charts.PAPER, steps, [row["cut"] for row in rows]),
        ],
        300,
        xaxis={"title": "steps after a pulse at the first input"},
        yaxis={"title": "first output"},
    )


def _relative_distance(response: list[float], full: list[float]) -> float:
    return math.dist(response, full) / (math.hypot(*full) or 1)


def _size_button(row: CompressmSizeRow, plane: Plane, full: list[float], chosen: bool) -> Markup:
    """Draw one size's impulse response over the full one, as a button that sets the tolerance."""
    control = PAPER.controls["tolerance"]
    assert isinstance(control, Number)
    return html(
        '<button data-set="{setting}" aria-pressed="{chosen}"{disabled}><b>{states}</b>'
        '<svg viewBox="0 0 {width} {height}" preserveAspectRatio="none" aria-hidden="true">'
        '<polyline points="{full}"/><polyline points="{reduced}"/></svg>'
        "<span>{distance} off</span></button>",
        setting=json.dumps({"tolerance": round(row["tolerance"], 6)}),
        chosen=json.dumps(chosen),
        disabled=" disabled" if row["tolerance"] > control.high else "",
        states=counted(row["states"], "state"),
        width=plane.width,
        height=plane.height,
        full=plane.points(enumerate(full)),
        reduced=plane.points(enumerate(row["echo"])),
        distance=percent(_relative_distance(row["echo"], full)),
    )


def _sizes(result: ReduceResult) -> Markup:
    full = [row["full"] for row in result.tables["echo"]]
    plane = Plane((0, len(full) - 1), around(full), 400, 60)
    buttons = (
        _size_button(row, plane, full, chosen=row["states"] == result.metrics["states"])
        for row in result.tables["ladder"]
    )
    all_states = f"all {counted(result.metrics['full_states'], 'state')}"
    key = legend(
        {all_states: charts.REFERENCE, "reduced": charts.PAPER},
        "Time runs to the right. Click a row to keep that many states.",
    )
    title = Markup("Impulse response, by states kept<small>The output after one pulse.</small>")
    return titled(title, html('<div class="pp-ladder">{}</div>{}', join(buttons), key))


def _download(result: ReduceResult) -> Markup:
    files = result.tables.get("files", [])
    return answers.take_away(files, "The reduced system's λ, B and C, in a file that NumPy opens.")


def _say(result: ReduceResult) -> Markup:
    rows = result.tables["echo"]
    return html(
        "The reduction keeps <b>{}</b> of {} (the blue bars), and the impulse response is "
        "<b>{}</b> off. The error at the worst frequency is <b>{}</b> of the full layer's peak "
        "gain.",
        result.metrics["states"],
        counted(result.metrics["full_states"], "state"),
        percent(_relative_distance([row["cut"] for row in rows], [row["full"] for row in rows])),
        percent(result.metrics["relative_error"], 1),
    )


VIEW = View(
    PAPER.experiment("reduce"),
    (Html(_sizes, 5), Plot(_singular_values, 3), Plot(_errors, 3)),
    _say,
    more=(Plot(_impulse_response, 4), Html(_poles, 2), Html(_download)),
)
