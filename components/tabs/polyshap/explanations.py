"""What the explanations of a row and of a sentence share: the heat map of interactions."""

import numpy as np
from plotly.graph_objects import Figure

from backend.core.contract.numerals import counted, number
from backend.engines.polyshap.outputs import ExplanationResult
from components.draw import charts
from components.draw.charts import label


def sample_size(result: ExplanationResult) -> str:
    """Say how many coalitions the estimate was made from."""
    pairing = "" if result.tables["output"][0]["paired"] else "unpaired "
    return counted(result.metrics["coalitions"], f"{pairing}coalition")


def heat_map(
    result: ExplanationResult, title: str, names: dict[int, str], largest_value: float, height: int
) -> Figure:
    """Plot the interactions among the players that `names` gives by number.

    `largest_value` is the size of the largest Shapley value, against which rounding is judged.
    """
    if not (pairs := result.tables["interactions"]):
        why = "These coalitions are too few to settle them."
        if result.metrics["order"] == 1:
            why = "An order-1 fit has no interactions."
        return charts.awaited(title, height, why)
    position = {player: k for k, player in enumerate(names)}
    labels = [label(name) for name in names.values()]
    grid = np.full((len(names), len(names)), np.nan)
    for pair in pairs:
        if pair["i"] in position and pair["j"] in position:
            earlier, later = sorted((position[pair["i"]], position[pair["j"]]))
            grid[later, earlier] = pair["value"]
    # Rounding error is not to be stretched over the whole scale.
    if (limit := np.abs(np.nan_to_num(grid)).max()) <= 1e-6 * largest_value:
        return charts.awaited(title, height, "The fit finds no interactions.")
    cells = {
        "type": "heatmap",
        "z": grid,
        "text": [
            [
                f"{one} with {other}: {number(value, signed=True)}"
                for other, value in zip(labels, values, strict=True)
            ]
            for one, values in zip(labels, grid, strict=True)
        ],
        "hoverinfo": "text",
        "hoverongaps": False,
        "zmin": -limit,
        "zmax": limit,
        "colorscale": [[0, charts.BAD], [0.5, "rgba(139,146,156,0.12)"], [1, charts.GOOD]],
        "colorbar": {
            "title": {"text": "together, beyond each alone", "side": "right"},
            "thickness": 10,
            "outlinewidth": 0,
        },
        "xgap": 2,
        "ygap": 2,
    }
    ticks = [label(name, 14) for name in names.values()]
    last = len(names) - 1
    across = charts.rows_axis(ticks) | {"range": [-0.5, last - 0.5], "tickangle": -40}
    down = charts.rows_axis(ticks) | {"range": [last + 0.5, 0.5]}
    return charts.figure(title, [cells], height, xaxis=across, yaxis=down)
