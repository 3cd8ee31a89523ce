"""The view of `hadola.funnel`: one round's digits at the two gates, and one digit's tests."""

import json
import math
from typing import Literal

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import counted, percent
from backend.engines.hadola.outputs import Fate, FunnelResult, HadolaDrawnRow
from backend.engines.hadola.spec import PAPER
from components.draw import charts
from components.draw.markup import html, join, legend, titled
from components.draw.planes import Plane, around
from components.draw.view import Html, Plot, View
from components.tabs.hadola import shared_figures
from components.tabs.hadola.shared_figures import COLOURS, digit_url

# The words and the colour of each fate.
_FATES: dict[Fate, tuple[str, str]] = {
    "kept": ("trained on", charts.GOOD),
    "outside": ("outside the window", charts.REFERENCE),
    "triggered": ("stopped by the trigger", charts.PURPLE),
}


def _picked_index(result: FunnelResult) -> int:
    return int(min(result.settings["picked"], len(result.tables["drawn"]))) - 1


def _signed_root(score: float) -> float:
    """Spread out the scores, most of which are small."""
    return math.copysign(math.sqrt(abs(score)), score)


def _cross_if_wrong(row: HadolaDrawnRow) -> str:
    return "" if row["label"] == row["majority"] else "✗"


def _digit_marker(plane: Plane, row: HadolaDrawnRow, index: int, picked: bool) -> Markup:
    _, colour = _FATES[row["fate"]]
    return html(
        '<g data-set="{setting}" transform="translate({x} {y})"><title>Labelled {label}</title>'
        '<rect x="-12" y="-12" width="24" height="24" rx="4" fill="{colour}" {highlight}/>'
        '<image href="{url}" x="-9" y="-9" width="18" height="18"/>'
        '<text x="13" y="-6">{cross}</text></g>',
        setting=json.dumps({"picked": index + 1}),
        x=plane.x(_signed_root(row["score"])),
        y=plane.y(row["cosine"]),
        label=row["label"],
        colour=colour,
        highlight=Markup('class="pp-followed"') if picked else "",
        url=digit_url(row["pixels"]),
        cross=_cross_if_wrong(row),
    )


def _heading(result: FunnelResult, hint: str) -> Markup:
    return html(
        "Round {} draws {}<small>{}✗: the model's label is wrong.</small>",
        result.metrics["round"],
        counted(len(result.tables["drawn"]), "digit"),
        hint,
    )


def _digits_by_fate(result: FunnelResult) -> Markup:
    """Draw a saved result that holds each digit's fate, but not the gates' signals."""
    bins = []
    for fate, (words, colour) in _FATES.items():
        rows = [row for row in result.tables["drawn"] if row["fate"] == fate]
        digits = join(
            html(
                '<span><img src="{}" alt="">{}{}</span>',
                digit_url(row["pixels"]),
                row["label"],
                _cross_if_wrong(row),
            )
            for row in rows
        )
        bins.append(
            html(
                '<p class="pp-label"><b>{}</b> {}</p>'
                '<div class="pp-sieve" style="border-color:{}">{}</div>',
                len(rows),
                words,
                colour,
                digits,
            )
        )
    return titled(_heading(result, ""), join(bins))


def _digits_at_the_gates(result: FunnelResult) -> Markup:
    """Place the round's digits across by the window's score, and up by the trigger's cosine."""
    if "limits" not in result.tables:
        return _digits_by_fate(result)
    rows, (limits,) = result.tables["drawn"], result.tables["limits"]
    plane = Plane(
        across=around(_signed_root(row["score"]) for row in rows),
        up=around(row["cosine"] for row in rows),
        width=540,
        height=285,
        titles=(
            "window: distance from people's usual confidence (√KL)",
            "trigger: agreement with the seed (cosine)",
        ),
    )
    left, right = plane.x(_signed_root(limits["low"])), plane.x(_signed_root(limits["high"]))
    floor = plane.y(limits["cosine"]) if "cosine" in limits else plane.height
    gates = html(
        '<rect x="{left}" width="{window:.1f}" height="{floor}" fill="#009e7322"/>'
        '<path d="M{left} 0v{height}m{window:.1f} 0V0" stroke="#8b929c" stroke-dasharray="5 4"/>'
        '<path d="M0 {floor}h{width}" stroke="#a06be0" stroke-dasharray="5 4"/>',
        left=left,
        window=right - left,
        floor=max(floor, 0),
        height=plane.height,
        width=plane.width,
    )
    picked = _picked_index(result)
    picked_on_top = sorted(range(len(rows)), key=lambda i: i == picked)
    digits = join(_digit_marker(plane, rows[i], i, i == picked) for i in picked_on_top)
    picture = plane.svg("The round's digits, placed by what the two gates read", gates + digits)
    body = html('<div class="pp-gates">{}</div>{}', picture, legend(dict(_FATES.values())))
    return titled(_heading(result, "Click one. "), body)


def _gate_test(
    result: FunnelResult,
    question: str,
    signal: Literal["score", "cosine", "trace"],
    low: float = -math.inf,
    high: float = math.inf,
) -> Markup:
    """Draw the picked digit's signal among the round's others, over the range that passes."""
    values = [row[signal] for row in result.tables["drawn"]]
    value = values[_picked_index(result)]
    plane = Plane(around(values), (0, 1), 300, 18)
    least, most = plane.across
    start, end = (plane.x(min(max(edge, least), most)) for edge in (low, high))
    return html(
        '<p><b>{verdict}</b> {question}</p><svg viewBox="0 0 300 18" aria-hidden="true">'
        '<rect x="{start}" width="{width:.1f}" height="18" fill="#009e7355"/>'
        '<path d="{ticks}" stroke="#8b929c"/><circle cx="{x}" cy="9" r="6"/></svg>',
        verdict="Passes." if low <= value <= high else "Fails.",
        question=question,
        start=start,
        width=end - start,
        ticks="".join(f"M{plane.x(other)} 4v10" for other in values),
        x=plane.x(value),
    )


def _right_labels(result: FunnelResult) -> Markup:
    """Bars of how often the model's label is right, among the digits kept and those dropped."""
    bar = (
        '<tr><th scope="row">{}</th><td><svg aria-hidden="true">'
        '<rect width="{:.0%}" height="100%" fill="{}"/></svg></td><td>{}</td></tr>'
    )
    rows = join(
        html(bar, name, share, colour, percent(share))
        for name, colour, share in (
            ("Trained on", charts.GOOD, result.metrics["kept_right"]),
            ("Dropped", charts.REFERENCE, result.metrics["dropped_right"]),
        )
        if share is not None
    )
    table = html('<table class="pp-list">{}</table>', rows)
    return html('<div class="pp-sifted">{}</div>', titled("Right labels, over all rounds", table))


def _picked_digit(result: FunnelResult) -> Markup:
    """Show the picked digit's label, its three tests and its fate."""
    rows, (limits,) = result.tables["drawn"], result.tables["limits"]
    question = "Window: is it about as sure as people tend to be?"
    tests = [_gate_test(result, question, "score", limits["low"], limits["high"])]
    if "trace" in limits:
        question = "Trigger: does its gradient agree with the seed's?"
        tests.append(_gate_test(result, question, "cosine", low=limits["cosine"]))
        question = "Trigger, second test: is its influence (TracIn) usual?"
        if result.settings["trigger"] == "reversed":
            tests.append(_gate_test(result, question, "trace", low=limits["trace"]))
        else:
            tests.append(_gate_test(result, question, "trace", high=limits["trace"]))
    picked = _picked_index(result)
    buttons = join(
        html(
            '<button class="pp-action" data-set="{}">{}</button>',
            json.dumps({"picked": (picked + move) % len(rows) + 1}),
            name,
        )
        for name, move in (("Previous", -1), ("Next", 1))
    )
    row = rows[picked]
    fate, colour = _FATES[row["fate"]]
    body = html(
        '<div class="pp-item"><img src="{url}" alt="The digit">'
        "<span>The model says <b>{label}</b>, {confidence} sure. Annotators, whom it cannot "
        "ask, mostly say <b>{majority}</b>.</span></div>"
        '<div class="pp-tests">{tests}'
        '<p>So it is <span class="pp-chip" style="border-color:{colour}">{fate}</span></p></div>',
        url=digit_url(row["pixels"]),
        label=row["label"],
        confidence=percent(row["confidence"]),
        majority=row["majority"],
        tests=join(tests),
        colour=colour,
        fate=fate,
    )
    return titled(html("The outlined digit at the gates{}", buttons), body + _right_labels(result))


def _accuracy(result: FunnelResult) -> Figure:
    curve = result.tables["curve"]
    lines = charts.method_lines(curve, COLOURS, lambda row: (row["round"], row["accuracy"]))
    for line in lines:
        if len(line["y"]) == 1:  # a method with no rounds is a dashed level across all of them
            line["x"] = [0, len(result.tables["funnel"])]
            line["y"] = [line["y"][0], line["y"][0]]
            line["line"]["dash"] = "dash"
    return charts.figure(
        "Test accuracy by round",
        lines,
        320,
        xaxis={"title": "round"},
        yaxis={"title": "HU-accuracy", "tickformat": ".1~%"},
    )


def _say(result: FunnelResult) -> Markup:
    rows = result.tables["drawn"]
    kept = sum(row["fate"] == "kept" for row in rows)
    return html(
        "This round keeps <b>{} of {}</b> (green). In all, the gates keep <b>{}</b>. {}",
        kept,
        counted(len(rows), "digit"),
        percent(result.metrics["kept"]),
        shared_figures.scores(result),
    )


VIEW = View(
    PAPER.experiment("funnel"),
    (Html(_digits_at_the_gates, 3), Html(_picked_digit, 2)),
    _say,
    more=(
        Plot(shared_figures.fates),
        Plot(_accuracy),
        Html(shared_figures.opinions),
        Plot(shared_figures.calibration),
    ),
)
