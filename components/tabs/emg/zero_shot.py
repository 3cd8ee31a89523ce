"""The pictures of `emg.zero-shot`: learning curves, confusion matrices and all methods' scores."""

from collections.abc import Sequence
from typing import Any, Literal

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import percent
from backend.engines.emg.outputs import GestureGroup, ZeroShotResult
from backend.engines.emg.spec import PARTS
from components.draw import charts
from components.draw.markup import html
from components.tabs.emg import accuracies

AccuracyName = Literal[
    "seen",
    "unseen",
    "unseen_among_all",
    "unadapted_seen",
    "unadapted_unseen",
    "unadapted_unseen_among_all",
    "cpep_seen",
    "cpep_unseen",
    "cpep_unseen_among_all",
    "ridge_seen",
    "ridge_unseen",
    "ridge_unseen_among_all",
    "matched_ridge_seen",
    "matched_ridge_unseen",
    "matched_ridge_unseen_among_all",
    "probe_seen",
    "probe_unseen",
    "probe_unseen_among_all",
    "lda_seen",
    "lda_unseen",
    "lda_unseen_among_all",
    "chance_seen",
    "chance_unseen",
    "chance_unseen_among_all",
]
_LABELLED = "given labelled EMG of every gesture"
# For each (method, remark), the metrics that fill its row of the table.
_OTHER_METHODS: dict[tuple[str, str], tuple[AccuracyName, ...]] = {
    ("EMBridge before adapting", ""): (
        "unadapted_seen",
        "unadapted_unseen",
        "unadapted_unseen_among_all",
    ),
    ("CPEP", "plain contrastive alignment"): ("cpep_seen", "cpep_unseen", "cpep_unseen_among_all"),
    ("Ridge regression", "on classic features"): (
        "ridge_seen",
        "ridge_unseen",
        "ridge_unseen_among_all",
    ),
    ("Ridge regression", "on the networks’ features"): (
        "matched_ridge_seen",
        "matched_ridge_unseen",
        "matched_ridge_unseen_among_all",
    ),
    ("Linear probe on EMBridge", _LABELLED): (
        "probe_seen",
        "probe_unseen",
        "probe_unseen_among_all",
    ),
    ("LDA", _LABELLED): ("lda_seen", "lda_unseen", "lda_unseen_among_all"),
    ("Chance", ""): ("chance_seen", "chance_unseen", "chance_unseen_among_all"),
}


def _has_poses(result: ZeroShotResult) -> bool:
    return result.metrics["unseen"] is not None


def _model_name(result: ZeroShotResult) -> str:
    return "EMBridge" if all(result.settings[part] for part in PARTS) else "Your variant"


def _line(
    name: str, colour: str, x: Sequence[int], y: Sequence[float | None], dashed: bool = False
) -> dict[str, Any]:
    style = {"color": colour, "dash": "dash" if dashed else "solid"}
    mode = "lines" if dashed else "lines+markers"
    return {"type": "scatter", "mode": mode, "x": x, "y": y, "line": style, "name": name}


def curve(result: ZeroShotResult) -> Figure:
    """Draw the test accuracy as training goes on, against a linear baseline and chance."""
    rows, metrics = result.tables["curve"], result.metrics
    steps = [row["step"] for row in rows]

    def level(name: str, colour: str, accuracy: float | None) -> dict[str, Any]:
        return _line(name, colour, [0, result.settings["steps"]], [accuracy, accuracy], dashed=True)

    if _has_poses(result):
        title = "Accuracy on the held-out gestures"
        traces = [
            _line(_model_name(result), charts.PAPER, steps, [row["unseen"] for row in rows]),
            _line("CPEP", charts.BASELINE, steps, [row["cpep_unseen"] for row in rows]),
            level("Ridge", charts.GOOD, metrics["ridge_unseen"]),
            level("Chance", charts.REFERENCE, metrics["chance_unseen"]),
        ]
    else:
        title = "Accuracy with labelled EMG"
        traces = [
            _line("Linear probe", charts.PAPER, steps, [row["probe_all"] for row in rows]),
            level("LDA", charts.GOOD, metrics["lda_all"]),
            level("Chance", charts.REFERENCE, metrics["chance_all"]),
        ]
    return charts.figure(
        title,
        traces,
        320,
        xaxis={"title": "training step"},
        yaxis={"title": "balanced accuracy", "range": [0, 1.04], "tickformat": ".0%"},
    )


def _loss(result: ZeroShotResult) -> Figure:
    rows = result.tables["curve"]
    line = _line("", charts.PAPER, [row["step"] for row in rows], [row["loss"] for row in rows])
    axis = {"title": "training step", "range": [0, 1.03 * result.settings["steps"]]}
    return charts.figure("Training loss", [line], 320, xaxis=axis, showlegend=False)


def _font_size(gestures: int) -> int:
    """Choose a size at which the counts fit the cells of a confusion matrix."""
    if gestures < 9:
        return 12
    return 10 if gestures < 14 else 6


def _confusion_matrix(result: ZeroShotResult, group: GestureGroup, title: str) -> Figure:
    rows = [row for row in result.tables["confusion"] if row["group"] == group]
    gestures = sorted({row["gesture"] for row in rows})
    counts = {(row["gesture"], row["predicted"]): row["windows"] for row in rows}
    matrix = [[counts.get((true, predicted), 0) for predicted in gestures] for true in gestures]
    heatmap = {
        "type": "heatmap",
        "z": [[count / sum(row) for count in row] for row in matrix],
        "text": [[str(count or "") for count in row] for row in matrix],
        "zmin": 0,
        "zmax": 1,
        "colorscale": [[0, "rgba(43,140,214,0.06)"], [1, "rgba(43,140,214,0.75)"]],
        "showscale": False,
        "texttemplate": "%{text}",
        "textfont": {"size": _font_size(len(gestures))},
        "xgap": 2,
        "ygap": 2,
        "hoverinfo": "skip",
    }
    held_out = result.settings["unseen"].split(",") if _has_poses(result) else []
    axis = charts.rows_axis([f"{g}★" if str(g) in held_out else str(g) for g in gestures])
    across = {"title": "predicted gesture", "range": [-0.5, len(gestures) - 0.5], "tickangle": 0}
    return charts.figure(
        title, [heatmap], 320, xaxis=axis | across, yaxis=axis | {"title": "true gesture"}
    )


def among_unseen(result: ZeroShotResult) -> Figure:
    """Draw the confusion matrix of the held-out gestures, or without poses the linear probe's."""
    if _has_poses(result):
        return _confusion_matrix(result, "unseen", "Confusion among unseen gestures (★)")
    return _confusion_matrix(result, "all", "Confusion of the linear probe")


def among_all(result: ZeroShotResult) -> Figure:
    """Draw the confusion matrix of all gestures, or without poses the training loss."""
    if _has_poses(result):
        return _confusion_matrix(result, "all", "Confusion among all gestures")
    return _loss(result)


def scores(result: ZeroShotResult) -> Markup:
    """List the accuracies of every method that has been tested so far."""
    metrics = result.metrics
    if not _has_poses(result):
        supervised = [
            ("Linear probe on the autoencoder", "", [metrics["probe_all"]]),
            ("LDA", _LABELLED, [metrics["lda_all"]]),
            ("Chance", "", [metrics["chance_all"]]),
        ]
        return accuracies.table("Balanced accuracy", supervised, ["Among all"])
    methods: dict[tuple[str, str], tuple[AccuracyName, ...]] = {
        (_model_name(result), ""): ("seen", "unseen", "unseen_among_all"),
        **_OTHER_METHODS,
    }
    rows = [
        (name, remark, [metrics.get(key) for key in keys])
        for (name, remark), keys in methods.items()
        if keys[0] in metrics
    ]
    return accuracies.table("Balanced accuracy", rows, accuracies.HEADINGS)


def say(result: ZeroShotResult) -> Markup:
    """State the headline accuracies."""
    metrics = result.metrics
    if not _has_poses(result):
        return html(
            "<b>With no poses there is no zero-shot recognition.</b> From labelled EMG, a linear "
            "probe gets <b>{}</b> and LDA {}; chance is {}.",
            percent(metrics["probe_all"]),
            percent(metrics["lda_all"]),
            percent(metrics["chance_all"]),
        )
    return html(
        "{} gets <b>{}</b> of the held-out gestures right. CPEP gets {}, ridge regression "
        "(a linear fit) {}, and chance is {}.",
        _model_name(result),
        percent(metrics["unseen"]),
        percent(metrics["cpep_unseen"]),
        percent(metrics["ridge_unseen"]),
        percent(metrics["chance_unseen"]),
    )
