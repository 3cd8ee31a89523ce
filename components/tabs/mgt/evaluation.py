"""A detector's record on labelled texts."""

import json
from collections.abc import Sequence
from typing import Any

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.results import Record, Result
from backend.engines.mgt.settings import DETECTORS, RATES
from components.draw import charts
from components.draw.markup import html, join, titled
from components.tabs.mgt.verdict import HUMAN, MACHINE

_SIDES = (("raw", "raw_", charts.BASELINE), ("calibrated", "", charts.PAPER))
_PREFIXES = {"all": "", "domain": "", "generator": "by ", "variant": "text: "}


def _figure(value: float | None, form: str = ".3f") -> str:
    return "–" if value is None else format(value, form)


def _name(row: Record) -> str:
    return "All" if row["kind"] == "all" else f"{_PREFIXES[row['kind']]}{row['name']}"


def say(result: Result) -> Markup:
    """The headline figures."""
    m, rate = result.metrics, RATES[result.settings["fpr"]]
    flags = join(
        (
            html("<b>{:.1%}</b> of {:,} {} texts", m[f"{who}s_flagged"], m[f"{who}s"], who)
            for who in ("human", "machine")
            if m[f"{who}s"]
        ),
        " and ",
    )
    ranking = "AUROC needs both kinds of text."
    if m["auroc"] is not None:
        ranking = html(
            "Calibration takes the AUROC of {} from {:.3f} to <b>{:.3f}</b>.",
            *(DETECTORS[result.settings["detector"]], m["raw_auroc"], m["auroc"]),
        )
    return html("{} Set for {} false alarms, it flags {}.", ranking, rate, flags)


def _height(result: Result) -> int:
    return max(280, 105 + 19 * len(result.tables["slices"]))


def roc(result: Result) -> Figure:
    """Raw beside calibrated."""
    rows = result.tables["roc"]
    curves = [
        {"type": "scatter", "mode": "lines", "name": name, "line": {"color": colour, "shape": "hv"}}
        | {"x": charts.column(rows, "fpr"), "y": charts.column(rows, f"{prefix}tpr")}
        for name, prefix, colour in _SIDES
    ]
    chance = {"x": [0, 1], "y": [0, 1], "line": {"color": charts.REFERENCE, "dash": "dot"}}
    return charts.figure(
        "ROC curve",
        [*curves, {"type": "scatter", "mode": "lines", "name": "chance"} | chance],
        _height(result),
        xaxis={"title": "human texts flagged", "tickformat": ".0%"},
        yaxis={"title": "machine texts caught", "tickformat": ".0%", "range": [0, 1.02]},
    )


def slices(result: Result) -> Figure:
    """AUROC by domain, generator and alteration."""
    rows = result.tables["slices"]
    dots = [
        {"type": "scatter", "mode": "markers", "name": name, "hoverinfo": "x", "cliponaxis": False}
        | {"x": charts.column(rows, f"{prefix}auroc"), "y": list(range(len(rows)))}
        | {"marker": {"color": colour, "size": 10, "symbol": "diamond" if prefix else "circle"}}
        for name, prefix, colour in _SIDES
    ]
    labels = [charts.label(_name(row), 20) for row in rows]
    return charts.figure(
        "By domain, generator and paraphrase",
        dots,
        _height(result),
        xaxis={"title": "AUROC"},
        yaxis=charts.rows_axis(labels) | {"showgrid": True},
    )


def _gaps(title: str, table: Sequence[Record], x: str, axis: dict[str, Any]) -> Figure:
    traces = []
    for author, colour in (("human", HUMAN), ("machine", MACHINE)):
        rows = [row for row in table if row["author"] == author]
        reach = {"array": [row["high"] - row["gap"] for row in rows], "width": 0, "thickness": 1}
        traces.append(
            {"type": "scatter", "mode": "lines+markers", "name": author, "error_y": reach}
            | {"x": charts.column(rows, x), "y": charts.column(rows, "gap")}
            | {"line": {"color": colour}}
        )
    gap = {"title": "mean gap in score (nats)", "rangemode": "tozero"}
    return charts.figure(title, traces, 250, xaxis=axis, yaxis=gap)


def neighbours(result: Result) -> Figure:
    """The paper's first observation: if it holds, the lines start low."""
    rows = result.tables["neighbours"]
    hops = sorted(set(charts.column(rows, "hop")))
    axis = {"title": "tokens apart (the paper: lowest at 1)", "type": "log", "tickvals": hops}
    return _gaps("Do neighbours score alike?", rows, "hop", axis)


def instability(result: Result) -> Figure:
    """The paper's second observation: if it holds, the lines start high."""
    axis = {"title": "position in the text (the paper: highest at 0)"}
    return _gaps("Is the start unsteady?", result.tables["instability"], "position", axis)


def _table(title: str, heads: Sequence[str], rows: Sequence[Sequence[str]]) -> Markup:
    head = join(html("<th>{}</th>", cell) for cell in heads)
    body = join(html("<tr>{}</tr>", join(html("<td>{}</td>", c) for c in row)) for row in rows)
    table = html(
        '<div class="pp-scroll"><table class="pp-list"><tr>{}</tr>{}</table></div>', head, body
    )
    return html("<div>{}<br></div>", titled(title, table))


def _moves(row: Record) -> list[str]:
    return [
        f"{_figure(row[f'raw_{name}'], form)} → {_figure(row[name], form)}"
        for name, form in (("auroc", ".3f"), ("tpr", ".0%"))
    ]


def _saving(result: Result) -> Markup:
    if not (fitted := result.tables.get("calibration")):
        return Markup()
    buttons = html(
        'Your calibration is fitted.<button class="pp-action" data-save="calibration.json" '
        'data-text="{}">Download it</button><button class="pp-action" data-set="{}" '
        'data-reveal="view-mgt-detect">Use it at the top</button>',
        *(fitted[0]["file"], json.dumps({"calibration": fitted[0]["file"]})),
    )
    return titled(buttons, Markup("<br>"))


def tables(result: Result) -> Markup:
    """The figures behind the charts, the other detectors, and the ablation."""
    moves, found = ("AUROC, raw → calibrated", "Caught at 1% on the ROC"), result.tables
    sliced = [
        [
            _name(r),
            f"{r['humans']:,} + {r['machines']:,}",
            *_moves(r),
            _figure(r["humans_flagged"], ".1%"),
        ]
        for r in found["slices"]
    ]
    detectors = [[DETECTORS[row["detector"]], *_moves(row)] for row in found["detectors"]]
    ablation = [[row["method"], _figure(row["auroc"])] for row in found["ablation"]]
    return html(
        '{}<div class="pp-pair">{}{}</div><details><summary>All the figures</summary>{}</details>',
        _saving(result),
        _table("Each detector, from the same reading", ("Detector", *moves), detectors),
        _table("Which part helps?", ("Score", "AUROC"), ablation),
        _table("", ("Texts", "Human + machine", *moves, "False alarms"), sliced),
    )


def gains(result: Result) -> Figure:
    """Beside the claim: what calibration does for each detector."""
    rows = result.tables["gains"]
    reach = {
        "array": [(row["high"] or row["value"]) - row["value"] for row in rows],
        "arrayminus": [row["value"] - (row["low"] or row["value"]) for row in rows],
    }
    dots = {"type": "scatter", "mode": "markers", "marker": {"size": 10}, "hoverinfo": "x"}
    where = {"x": charts.column(rows, "value"), "y": list(range(len(rows)))}
    return charts.figure(
        "The same for each of GPT-2's detectors",
        [dots | where | {"error_x": reach | {"width": 0, "thickness": 2.5}}],
        210,
        xaxis={"title": "AUROC gained by calibration, with 95% interval", "rangemode": "tozero"},
        yaxis=charts.rows_axis(charts.column(rows, "method")),
        shapes=[charts.rule("x", 0)],
    )
