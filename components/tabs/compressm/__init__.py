"""CompreSSM: singular values being cut, poles in the disc, the error's bounds, and training."""

import itertools
import math

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.results import Result
from backend.engines.compressm.spec import AFTER, FULL, PAPER, SHRUNK, SMALL
from components import charts
from components.charts import column
from components.markup import html, join, legend, titled
from components.planes import Plane
from components.tabs import answers
from components.view import Html, Plot, Section, Tab, View

COLOURS = {
    SHRUNK: charts.PAPER,
    SMALL: charts.BASELINE,
    AFTER: charts.PURPLE,
    FULL: charts.REFERENCE,
}
_LOG = {"type": "log", "dtick": 1, "exponentformat": "power"}


def _decades(top: float, values: list[float]) -> list[float]:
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
        yaxis=_LOG | {"title": "Hankel singular value σ", "range": _decades(sigma[0], sigma)},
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
        yaxis=_LOG
        | {
            "title": "error at the worst frequency",
            "range": _decades(max(upper + error) or 1, lower),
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
        "The layer's echo", lines, 240, xaxis=across, yaxis={"title": "first output"}
    )


def _take(result: Result) -> Markup:
    words = html('<p class="pp-small">Its λ, B and C, in a file that NumPy opens.</p>')
    return titled("Take it away", words + answers.files(result))


def _say(result: Result) -> Markup:
    return html(
        "The cut keeps <b>{states}</b> of {full_states} states. At the worst frequency the output "
        "is off by <b>{relative_error:.1%}</b> of the layer's strongest response.",
        **result.metrics,
    )


def _steps(result: Result) -> dict[str, object]:
    return charts.steps_axis(result.settings["steps"])


def _accuracy(result: Result) -> Figure:
    lines = charts.lines(result.tables["curve"], COLOURS, "step", "accuracy")
    dotted = [
        line | {"mode": "markers", "marker": {"size": 11}} if line["name"] == AFTER else line
        for line in lines
    ]
    up = charts.SHARE
    return charts.figure("Accuracy on the test", dotted, 310, xaxis=_steps(result), yaxis=up)


def _tracks(result: Result) -> Figure:
    rows = result.tables["spectra"]
    x, y = list[int | None](), list[float | None]()
    for i in range(len(rows[0]["sigma"])):
        alive = [row for row in rows if i < len(row["sigma"])]
        x += [*column(alive, "step"), None]
        y += [*(row["sigma"][i] for row in alive), None]
    every = [value for value in y if value] or [1]
    tracks = {
        "type": "scatter",
        "mode": "lines",
        "x": x,
        "y": y,
        "line": {"color": charts.PAPER, "width": 1},
    }
    cuts = [
        (b["step"], len(b["sigma"]))
        for a, b in itertools.pairwise(rows)
        if len(a["sigma"]) != len(b["sigma"])
    ]
    return charts.figure(
        "Each state's σ, and the size after each cut",
        [tracks | {"hoverinfo": "skip"}],
        310,
        xaxis=_steps(result),
        yaxis=_LOG | {"title": "Hankel singular value σ", "range": _decades(3 * max(every), every)},
        shapes=[charts.rule("x", step) for step, _ in cuts],
        annotations=[
            {
                "x": step,
                "y": 1,
                "yref": "paper",
                "text": str(size),
                "showarrow": False,
                "xanchor": "left",
            }
            for step, size in cuts
        ],
    )


def _say_trained(result: Result) -> Markup:
    words = "Cut from {0} states to <b>{states}</b>, the model gets <b>{compressm:.0%}</b> right."
    if "after" in result.metrics:
        words += (
            " That size from the start gets {small:.0%}, cut afterwards {after:.0%}, and the full"
            " size {full:.0%}."
        )
    return html(words, result.settings["states"], **result.metrics)


def _times(result: Result) -> Figure:
    rows = result.tables["times"]
    colours = dict(
        zip(dict.fromkeys(column(rows, "method")), (charts.BASELINE, charts.PAPER), strict=True)
    )
    return charts.figure(
        "Time for one training step",
        charts.lines(rows, colours, "states", "milliseconds", True),
        280,
        xaxis={"title": "states", "type": "log", "tickvals": sorted(set(column(rows, "states")))},
        yaxis={"title": "milliseconds", "rangemode": "tozero"},
    )


def _say_timed(result: Result) -> Markup:
    first, second, *_ = rows = result.tables["times"]
    *_, slow, quick = rows
    return html(
        "From {} states down to {}, training gets <b>{:.1f}×</b> as fast step by step, and "
        "<b>{:.1f}×</b> as a convolution.",
        *(slow["states"], first["states"]),
        *(a["milliseconds"] / b["milliseconds"] for a, b in ((slow, first), (quick, second))),
    )


_CARD = Markup(
    '<g stroke-width="14"><path d="M30 98V14M50 98V30M70 98V42M90 98V56" stroke="#2b8cd6"/><path '
    'd="M120 98V72M140 98V80M160 98V85M180 98V89M200 98V92" stroke="#8b929c"/></g><path '
    'd="M105 10v92" stroke="#d55e00" stroke-width="3" stroke-dasharray="6 5"/>'
)

TAB = Tab(
    paper=PAPER,
    intro="A state space model reads a series through states that ring and fade. Control theory "
    "says exactly how much each one matters, so the faint ones can go, even in mid-training.",
    controls=("tolerance", "trained", "keep"),
    views=(
        View(
            PAPER.experiment("reduce"),
            (Plot(_values, 4), Html(_poles, 3), Plot(_errors, 4)),
            _say,
            more=(Plot(_echo, 3), Html(_take)),
        ),
    ),
    sections=(
        Section(
            "Shrink while training",
            "One layer reads real handwritten digits, pixel by pixel, and is cut by the tolerance "
            "set above. Once its final size is known, the others catch up.",
            View(
                PAPER.experiment("train"),
                (Plot(_tracks), Plot(_accuracy)),
                _say_trained,
                more=(Html(answers.digit), Html(answers.answers)),
                verb="Train",
            ),
            ("states", "cuts", "mode", "ask"),
        ),
        Section(
            "Does smaller mean faster?",
            "A layer can be run step by step, or all at once as a convolution, as we train it. The "
            "outputs are the same.",
            View(PAPER.experiment("timing"), (Plot(_times),), _say_timed, verb="Time it"),
            ("repeats",),
        ),
    ),
    measure="accuracy on test digits (higher is better)",
    card=_CARD,
)
