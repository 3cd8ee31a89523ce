"""PolySHAP's wider pictures: all explained rows at once, and who interacts with whom."""

from collections import defaultdict
from typing import Any

import numpy as np
from plotly.graph_objects import Figure

from backend.core.contract.results import Result
from components.draw import charts
from components.draw.charts import column, label
from components.tabs.polyshap.row import SHOWN, shown

HEIGHT = 380


def _rank_within(cells: list[str]) -> list[float]:
    """Where each cell stands among its column's, from 0 to 1. Words stand in the middle."""
    try:
        values = np.array([np.nan if cell == "missing" else float(cell) for cell in cells])
    except ValueError:
        return [0.5] * len(cells)
    return [0.5 + float((v > values).mean() - (v < values).mean()) / 2 for v in values]


def beeswarm(result: Result) -> Figure:
    """The attributions of every explained row."""
    by_feature = defaultdict(list)
    for row in result.tables["attributions"]:
        by_feature[row["feature"]].append(row)
    names = sorted(by_feature, key=lambda n: -sum(abs(r["value"]) for r in by_feature[n]))[:SHOWN]
    rows = [(y, row) for y, name in enumerate(names) for row in by_feature[name]]
    colours = [c for name in names for c in _rank_within(column(by_feature[name], "feature_value"))]
    key: dict[str, Any] = {"tickvals": [0.05, 0.95], "ticktext": ["low", "high"], "thickness": 10}
    dots = {
        "type": "scatter",
        "mode": "markers",
        "x": [row["value"] for _, row in rows],
        "y": [y + 0.5 * (row["row"] * 0.618 % 1 - 0.5) for y, row in rows],
        "marker": {
            "color": colours,
            "cmin": 0,
            "cmax": 1,
            "colorscale": [[0, charts.GOOD], [0.5, charts.REFERENCE], [1, charts.PURPLE]],
            "colorbar": key
            | {"title": {"text": "feature's value", "side": "right"}, "outlinewidth": 0},
            "size": 7,
        },
        "text": [f"row {row['row']}: {label(row['feature_value'])}" for _, row in rows],
        "hoverinfo": "text+x",
    }
    return charts.figure(
        "Every explained row, one dot each",
        [dots],
        HEIGHT,
        xaxis={"title": "push on the prediction"},
        yaxis=charts.rows_axis([label(name, 18) for name in names]),
    )


def heat_map(result: Result, title: str, names: dict[int, str], height: int = HEIGHT) -> Figure:
    """Interactions among the players that `names` gives by number."""
    if not (pairs := result.tables["interactions"]):
        why = "These subsets are too few to settle them."
        if result.metrics["order"] == 1:
            why = "An order-1 fit has no interactions."
        return charts.awaited(title, height, why)
    place, labels = {player: k for k, player in enumerate(names)}, list(map(label, names.values()))
    grid = np.full((len(names), len(names)), np.nan)
    for pair in pairs:
        if pair["i"] in place and pair["j"] in place:
            near, far = sorted((place[pair["i"]], place[pair["j"]]))
            grid[far, near] = pair["value"]
    # Rounding error is not to be stretched over the whole scale.
    least = 1e-6 * max(abs(row["value"]) for row in result.tables["attributions"]) or 1
    reach = max(np.abs(np.nan_to_num(grid)).max(), least)
    cells = {
        "type": "heatmap",
        "z": grid,
        "text": [[f"{one} with {other}" for other in labels] for one in labels],
        "hovertemplate": "%{text}: %{z:+.3~g}<extra></extra>",
        "hoverongaps": False,
        "zmin": -reach,
        "zmax": reach,
        "colorscale": [[0, charts.BAD], [0.5, "rgba(139,146,156,0.12)"], [1, charts.GOOD]],
        "colorbar": {
            "title": {"text": "together, beyond each alone", "side": "right"},
            "thickness": 10,
            "outlinewidth": 0,
        },
        "xgap": 2,
        "ygap": 2,
    }
    ticks, last = [label(name, 14) for name in names.values()], len(names) - 1
    across = charts.rows_axis(ticks) | {"range": [-0.5, last - 0.5], "tickangle": -40}
    down = charts.rows_axis(ticks) | {"range": [last + 0.5, 0.5]}
    return charts.figure(title, [cells], height, xaxis=across, yaxis=down)


def interactions(result: Result) -> Figure:
    """The heat map of the row that is drawn."""
    numbers = {row["feature"]: i for i, row in enumerate(result.tables["comparison"])}
    names = {numbers[row["feature"]]: row["feature"] for row in shown(result)}
    return heat_map(result, "Which features act together in this row", names)
