"""The pictures and sentence of `mgt.evaluate`: a detector's results on labelled texts."""

import json
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import counted, fixed, number, percent
from backend.engines.mgt.outputs import (
    EvaluateResult,
    MgtHopRow,
    MgtPositionRow,
    MgtSeparation,
    MgtSliceRow,
)
from backend.engines.mgt.settings import DETECTORS, RATES
from components.draw import charts
from components.draw.markup import html, join, titled
from components.draw.view import or_nan
from components.tabs.mgt.verdict import AUTHOR_COLOURS

GapRow = TypeVar("GapRow", MgtHopRow, MgtPositionRow)
_SLICE_PREFIXES = {"domain": "", "generator": "by ", "variant": "text: "}


# The words for those of the ablation's rows whose stored names are shorthand.
_ABLATIONS = {"Without the field": "Without the Markov random field"}


def _slice_name(row: MgtSliceRow) -> str:
    return "All" if row["kind"] == "all" else _SLICE_PREFIXES[row["kind"]] + row["name"]


def say(result: EvaluateResult) -> Markup:
    """State the AUROC before and after calibration, and the shares of texts that are flagged."""
    metrics = result.metrics
    authors = (
        ("human", metrics["humans"], metrics["humans_flagged"]),
        ("machine", metrics["machines"], metrics["machines_flagged"]),
    )
    flagged = [
        html("<b>{}</b> of {}", percent(share, 1), counted(count, f"{author} text"))
        for author, count, share in authors
        if count
    ]
    ranking = "AUROC needs both kinds of text."
    if metrics["auroc"] is not None:
        ranking = html(
            "Calibration takes the AUROC of {} from {} to <b>{}</b>.",
            DETECTORS[result.settings["detector"]],
            fixed(metrics["raw_auroc"], 3),
            fixed(metrics["auroc"], 3),
        )
    rate = RATES[metrics.get("supported_fpr", result.settings["fpr"])]
    sentence = html(
        "{} Set for {} false positives, it flags {}.", ranking, rate, join(flagged, " and ")
    )
    slices = result.tables["slices"]
    machines = sum(row["machines"] for row in slices if row["kind"] == "variant")
    if (altered := machines - metrics["machines"]) > 0:
        sentence += f" That leaves out {counted(altered, 'altered machine text')}."
    return (
        sentence + html(" <b>{}</b>", result.notes[0]) if "supported_fpr" in metrics else sentence
    )


def _height(result: EvaluateResult) -> int:
    return max(280, 105 + 19 * len(result.tables["slices"]))


def roc(result: EvaluateResult) -> Figure:
    """Draw the ROC curves of the raw and the calibrated score."""
    rows = result.tables["roc"]
    fpr = [row["fpr"] for row in rows]

    def curve(
        name: str, x: Sequence[float], y: Sequence[float | None], **line: str
    ) -> dict[str, Any]:
        return {"type": "scatter", "mode": "lines", "name": name, "x": x, "y": y, "line": line}

    return charts.figure(
        "ROC curve",
        [
            curve("raw", fpr, [row["raw_tpr"] for row in rows], color=charts.BASELINE, shape="hv"),
            curve("calibrated", fpr, [row["tpr"] for row in rows], color=charts.PAPER, shape="hv"),
            curve("chance", [0, 1], [0, 1], color=charts.REFERENCE, dash="dot"),
        ],
        _height(result),
        xaxis={"title": "false-positive rate (human texts flagged)", "tickformat": ".0%"},
        yaxis={
            "title": "true-positive rate (machines caught)",
            "tickformat": ".0%",
            "range": [0, 1.02],
        },
    )


def slices(result: EvaluateResult) -> Figure:
    """Draw the AUROC by domain, generator and alteration."""
    rows = result.tables["slices"]

    def dots(name: str, auroc: list[float | None], colour: str, symbol: str) -> dict[str, Any]:
        y = list(range(len(rows)))
        trace = charts.dots(name, auroc, y, color=colour, size=10, symbol=symbol)
        return trace | {"hoverinfo": "x", "cliponaxis": False}

    labels = [charts.label(_slice_name(row), 20) for row in rows]
    return charts.figure(
        "By domain, generator and paraphrase",
        [
            dots("raw", [row["raw_auroc"] for row in rows], charts.BASELINE, "diamond"),
            dots("calibrated", [row["auroc"] for row in rows], charts.PAPER, "circle"),
        ],
        _height(result),
        xaxis={"title": "AUROC"},
        yaxis=charts.rows_axis(labels) | {"showgrid": True},
    )


def _gaps(
    title: str, table: Sequence[GapRow], x: Callable[[GapRow], float], xaxis: dict[str, Any]
) -> Figure:
    """Draw each author's mean gap between token scores, with its interval."""
    traces = []
    for author, colour in AUTHOR_COLOURS.items():
        rows = [row for row in table if row["author"] == author]
        half_widths = [or_nan(row["high"]) - row["gap"] for row in rows]
        traces.append(
            {
                "type": "scatter",
                "mode": "lines+markers",
                "name": author,
                "x": [x(row) for row in rows],
                "y": [row["gap"] for row in rows],
                "error_y": {"array": half_widths, "width": 0, "thickness": 1},
                "line": {"color": colour},
            }
        )
    yaxis = {"title": "mean gap in score (nats)", "rangemode": "tozero"}
    return charts.figure(title, traces, 250, xaxis=xaxis, yaxis=yaxis)


def neighbours(result: EvaluateResult) -> Figure:
    """Draw the paper's first observation, neighbour similarity. If it holds, lines start low."""
    rows = result.tables["neighbours"]
    hops = sorted({row["hop"] for row in rows})
    axis = {"title": "tokens apart (the paper: lowest at 1)", "type": "log", "tickvals": hops}
    return _gaps("Neighbour similarity", rows, lambda row: row["hop"], axis)


def instability(result: EvaluateResult) -> Figure:
    """Draw the paper's second observation, initial instability. If it holds, lines start high."""
    rows = result.tables["instability"]
    axis = {"title": "position in the text (the paper: highest at 0)"}
    return _gaps("Initial instability", rows, lambda row: row["position"], axis)


def _table(title: str, headings: Sequence[str], rows: Sequence[Sequence[str]]) -> Markup:
    head = join(html("<th>{}</th>", heading) for heading in headings)
    body = join(html("<tr>{}</tr>", join(html("<td>{}</td>", c) for c in row)) for row in rows)
    table = html(
        '<div class="pp-scroll"><table class="pp-list"><tr>{}</tr>{}</table></div>', head, body
    )
    return html("<div>{}<br></div>", titled(title, table))


def _raw_to_calibrated(row: MgtSeparation) -> list[str]:
    return [
        f"{fixed(row['raw_auroc'], 3)} → {fixed(row['auroc'], 3)}",
        f"{percent(row['raw_tpr'])} → {percent(row['tpr'])}",
    ]


def _calibration_buttons(result: EvaluateResult) -> Markup:
    """Offer to download and to use the calibration, if the run fitted one."""
    if "calibration" not in result.tables:
        return Markup()
    file = result.tables["calibration"][0]["file"]
    buttons = html(
        "Your calibration is fitted."
        '<button class="pp-action" data-save="calibration.json" data-text="{}">Download it</button>'
        '<button class="pp-action" data-set="{}" data-reveal="view-mgt-detect">'
        "Use it in the main view</button>",
        file,
        json.dumps(
            {
                "calibration": file,
                "fpr": result.metrics.get("supported_fpr", result.settings["fpr"]),
            }
        ),
    )
    return titled(buttons, Markup("<br>"))


def tables(result: EvaluateResult) -> Markup:
    """List the other detectors, the ablation, and the figures behind the charts."""
    headings = ("AUROC, raw → calibrated", "Caught at 1% on the ROC curve")
    slice_rows = [
        [
            _slice_name(row),
            f"{number(row['humans'])} + {number(row['machines'])}",
            *_raw_to_calibrated(row),
            percent(row["humans_flagged"], 1),
        ]
        for row in result.tables["slices"]
    ]
    detectors = [
        [DETECTORS[row["detector"]], *_raw_to_calibrated(row)] for row in result.tables["detectors"]
    ]
    ablation = [
        [_ABLATIONS.get(row["method"], row["method"]), fixed(row["auroc"], 3)]
        for row in result.tables["ablation"]
    ]
    return html(
        '{}<div class="pp-pair">{}{}</div><p class="pp-small">A point on the ROC curve has the '
        "threshold that suits these very texts. The share that is flagged uses the calibration's "
        "threshold, which must hold for new texts too, so the two differ.</p>"
        "<details><summary>All the figures</summary>{}</details>",
        _calibration_buttons(result),
        _table("Each detector, from the same reading", ("Detector", *headings), detectors),
        _table("Ablation: which part helps?", ("Score", "AUROC"), ablation),
        _table("", ("Texts", "Human + machine", *headings, "False positives"), slice_rows),
    )
