"""A training run: its curves, its confusion matrices, and every method's scores."""

from collections.abc import Iterable, Sequence
from typing import Any

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.results import Result
from backend.engines.emg.spec import PARTS
from components.draw import charts
from components.draw.charts import column
from components.draw.markup import html, join, titled
from components.draw.view import number

MEASURES = {
    "seen": "Seen, among seen",
    "unseen": "Unseen, among unseen",
    "unseen_among_all": "Unseen, among all",
}
_METHODS = {
    "": ("EMBridge", ""),
    "unadapted_": ("EMBridge before adapting", ""),
    "cpep_": ("CPEP", "plain contrastive alignment"),
    "ridge_": ("Ridge regression", "on classic features"),
    "matched_ridge_": ("Ridge regression", "on the networks’ features"),
    "probe_": ("Linear probe on EMBridge", "given labelled EMG of every gesture"),
    "lda_": ("LDA", "given labelled EMG of every gesture"),
    "chance_": ("Chance", ""),
}


def _has_poses(result: Result) -> bool:
    return result.metrics["unseen"] is not None


def _ours(result: Result) -> str:
    return "EMBridge" if all(result.settings[part] for part in PARTS) else "Your variant"


def _line(
    name: str, colour: str, x: Sequence[int], y: Sequence[Any], dash: str = ""
) -> dict[str, Any]:
    style = {"color": colour, "dash": dash or "solid"}
    mode = "lines" if dash else "lines+markers"
    return {"type": "scatter", "mode": mode, "x": x, "y": y, "line": style, "name": name}


def curve(result: Result) -> Figure:
    """Test accuracy as training goes on, against what needs no network."""
    rows, ends = result.tables["curve"], [0, result.settings["steps"]]
    if _has_poses(result):
        title = "Accuracy on the held-out gestures"
        moving = [(_ours(result), "unseen", charts.PAPER), ("CPEP", "cpep_unseen", charts.BASELINE)]
        level = [
            ("Ridge", "ridge_unseen", charts.GOOD),
            ("Chance", "chance_unseen", charts.REFERENCE),
        ]
    else:
        title, moving = "Accuracy with labelled EMG", [("Linear probe", "probe_all", charts.PAPER)]
        level = [("LDA", "lda_all", charts.GOOD), ("Chance", "chance_all", charts.REFERENCE)]
    traces = [_line(n, colour, column(rows, "step"), column(rows, m)) for n, m, colour in moving]
    traces += [_line(n, colour, ends, [result.metrics[m]] * 2, "dash") for n, m, colour in level]
    return charts.figure(
        title,
        traces,
        320,
        xaxis={"title": "training step"},
        yaxis={"title": "balanced accuracy", "range": [0, 1.04], "tickformat": ".0%"},
    )


def loss(result: Result) -> Figure:
    """The training loss."""
    rows = result.tables["curve"]
    line = _line("", charts.PAPER, column(rows, "step"), column(rows, "loss"))
    axis = {"title": "training step", "range": [0, 1.03 * result.settings["steps"]]}
    return charts.figure("Training loss", [line], 320, xaxis=axis, showlegend=False)


def _confusion(result: Result, group: str, title: str) -> Figure:
    rows = [row for row in result.tables["confusion"] if row["group"] == group]
    gestures = sorted(set(column(rows, "gesture")))
    counts = {(row["gesture"], row["predicted"]): row["windows"] for row in rows}
    grid = [[counts.get((true, said), 0) for said in gestures] for true in gestures]
    heat = {
        "type": "heatmap",
        "z": [[count / sum(row) for count in row] for row in grid],
        "text": [[str(count or "") for count in row] for row in grid],
        "zmin": 0,
        "zmax": 1,
        "colorscale": [[0, "rgba(43,140,214,0.06)"], [1, "rgba(43,140,214,0.75)"]],
        "showscale": False,
        "texttemplate": "%{text}",
        "textfont": {"size": 12 if len(gestures) < 9 else 10 if len(gestures) < 14 else 6},
        "xgap": 2,
        "ygap": 2,
        "hoverinfo": "skip",
    }
    held_out = result.settings["unseen"].split(",") if _has_poses(result) else []
    axis = charts.rows_axis([f"{g}{'★' * (str(g) in held_out)}" for g in gestures])
    across = {"title": "gesture answered", "range": [-0.5, len(gestures) - 0.5], "tickangle": 0}
    return charts.figure(
        title, [heat], 320, xaxis=axis | across, yaxis=axis | {"title": "gesture made"}
    )


def among_unseen(result: Result) -> Figure:
    """What the held-out gestures were taken for."""
    if _has_poses(result):
        return _confusion(result, "unseen", "Windows, choosing among the unseen (★)")
    return _confusion(result, "all", "Windows, by the probe’s answer")


def among_all(result: Result) -> Figure:
    """The same with every gesture on offer. Without poses that is shown already."""
    if _has_poses(result):
        return _confusion(result, "all", "Windows, choosing among all")
    return loss(result)


def score_table(
    title: str, rows: Iterable[tuple[str, str, Sequence[float]]], heads: Iterable[str]
) -> Markup:
    """Balanced accuracies from (method, remark, a figure for each of `heads`)."""
    lines = (
        html(
            "<tr><td>{} <small>{}</small></td>{}</tr>",
            *(name, remark, join(html("<td>{:.0%}</td>", value) for value in values)),
        )
        for name, remark, values in rows
    )
    table = html(
        '<table class="pp-list pp-scores"><thead><tr><th>Method</th>{}</tr></thead>{}</table>',
        join(html("<th>{}</th>", head) for head in heads),
        join(lines),
    )
    return titled(title, table)


def scores(result: Result) -> Markup:
    """Every method that has finished."""
    measures = MEASURES if _has_poses(result) else {"all": "Among all"}
    probe = {} if _has_poses(result) else {"probe_": ("Linear probe on the autoencoder", "")}
    rows = [
        (name, remark, [number(result, prefix + measure) for measure in measures])
        for prefix, (name, remark) in (_METHODS | {"": (_ours(result), "")} | probe).items()
        if prefix + next(iter(measures)) in result.metrics
    ]
    return score_table("Balanced accuracy", rows, measures.values())


def say(result: Result) -> Markup:
    """The headline scores."""
    if not _has_poses(result):
        return html(
            "<b>With no poses there is no zero-shot recognition.</b> From labelled EMG, a linear "
            "probe gets <b>{:.0%}</b> and LDA {:.0%}; chance is {:.0%}.",
            *(number(result, f"{name}_all") for name in ("probe", "lda", "chance")),
        )
    return html(
        "{} gets <b>{:.0%}</b> of the held-out gestures right. CPEP gets {:.0%}, ridge regression "
        "(a linear fit) {:.0%}, and chance is {:.0%}.",
        _ours(result),
        *(number(result, f"{prefix}unseen") for prefix in ("", "cpep_", "ridge_", "chance_")),
    )
