"""The charts that `relift.train` and `relift.arithmetic` share: the tiers, and the buffer."""

from typing import Literal

from plotly.graph_objects import Figure

from backend.engines.relift.outputs import TrainResult
from components.draw import charts

COLOURS = {
    "Untrained": charts.REFERENCE,
    "RL": charts.BASELINE,
    "SFT": charts.PURPLE,
    "SFT then RL": charts.GOOD,
    "RL + SFT loss": charts.BAD,
    "ReLIFT": charts.PAPER,
}
TIERS: tuple[Literal["easy", "medium", "hard", "hardest"], ...] = (
    "easy",
    "medium",
    "hard",
    "hardest",
)


def tiers(result: TrainResult) -> Figure:
    """Plot each method's accuracy in each tier of difficulty, and on unfamiliar numbers."""
    scores = {row["method"]: row for row in result.tables["scores"]}
    labels = []
    if "tiers" in result.tables:
        labels = [f"{row['tier']}<br>({row['questions']})" for row in result.tables["tiers"]]
    bars = []
    for name, colour in COLOURS.items():
        if row := scores.get(name):
            heights = dict(zip(labels, (row[tier] for tier in TIERS), strict=True))
            if "unfamiliar" in row:
                heights["Unfamiliar"] = row["unfamiliar"]
            bars.append(charts.columns(name, colour, list(heights), list(heights.values())))
    return charts.figure(
        "Held-out accuracy by difficulty",
        bars,
        300,
        xaxis={"title": "difficulty before training (questions)", "visible": bool(bars)},
        yaxis={"title": "accuracy of sampled answers", "tickformat": ".0%", "range": [0, 1]},
    )


def buffer(result: TrainResult) -> Figure:
    """Plot the number of questions in the buffer, with a mark at each supervised step."""
    rows = result.tables["buffer"]
    supervised = [row for row in rows if row["tuned"]]
    marks = {
        "type": "scatter",
        "mode": "markers",
        "name": "Supervised step",
        "x": [row["iteration"] for row in supervised],
        "y": [row["buffer"] for row in supervised],
        "marker": {"symbol": "triangle-down", "size": 8, "color": charts.PURPLE},
        "cliponaxis": False,
    }
    iterations = [row["iteration"] for row in rows]
    level = charts.line("In the buffer", charts.PAPER, iterations, [row["buffer"] for row in rows])
    last = result.settings.get("iterations") or result.settings["rounds"]
    return charts.figure(
        "The buffer fills and empties",
        [level | {"fill": "tozeroy"}, marks],
        300,
        xaxis={"title": "iteration", "range": [0, last]},
        yaxis={"title": "demonstrations waiting", "rangemode": "tozero"},
    )
