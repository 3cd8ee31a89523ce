"""`compressm.claim`: every seed's accuracy, the time of a training, and the selective layer."""

from plotly.graph_objects import Figure

from backend.engines.compressm.findings import SHRUNK, SMALL
from backend.engines.compressm.outputs import ClaimResult
from components.draw import charts, claims
from components.draw.view import Plot


def _seeds(result: ClaimResult) -> Figure:
    """Draw each seed at its final size, with a line at the mean of each method's best three."""
    runs, best = result.tables["runs"], result.tables.get("best", [])
    states = [run["states"] for run in runs]
    colours = {SHRUNK: charts.PAPER, SMALL: charts.BASELINE}
    accuracies = {
        SHRUNK: [run["CompreSSM"] for run in runs],
        SMALL: [run["Small from the start"] for run in runs],
    }
    return charts.figure(
        "Each seed; dashed, the best three",
        [charts.dots(n, states, accuracies[n], color=c, opacity=0.7) for n, c in colours.items()],
        290,
        xaxis={"title": "final number of states"},
        yaxis={"title": "test accuracy", "tickformat": ".0%"},
        shapes=[
            charts.rule("y", row["value"], colours[row["method"]])
            for row in best
            if row["method"] in colours
        ],
    )


def _seconds(result: ClaimResult) -> Figure:
    rows = result.tables.get("seconds")
    return claims.method_dots("Time to train, step by step", rows, "seconds on one core")


def _selective(result: ClaimResult) -> Figure:
    rows = [row.copy() for row in result.tables.get("selective", [])]
    for row in rows:
        row["method"] = row["method"].removesuffix(", selective")
    return claims.method_dots("With a selective layer", rows, "test accuracy")


EVIDENCE = (Plot(_seeds), Plot(_seconds), Plot(_selective))
