"""The further evidence of `mgt.claim`: what calibration gains for each detector."""

from plotly.graph_objects import Figure

from backend.engines.mgt.outputs import ClaimResult
from components.draw import charts


def gains(result: ClaimResult) -> Figure:
    """Draw each detector's gain in AUROC, with its interval."""
    rows = result.tables["gains"]
    dots = {
        "type": "scatter",
        "mode": "markers",
        "x": [row["value"] for row in rows],
        "y": list(range(len(rows))),
        "marker": {"size": 10},
        "hoverinfo": "x",
        "error_x": {
            "array": [(row["high"] or row["value"]) - row["value"] for row in rows],
            "arrayminus": [row["value"] - (row["low"] or row["value"]) for row in rows],
            "width": 0,
            "thickness": 2.5,
        },
    }
    return charts.figure(
        "What calibration gains for each detector",
        [dots],
        210,
        xaxis={"title": "AUROC gained by calibration, with 95% interval", "rangemode": "tozero"},
        yaxis=charts.rows_axis([row["method"] for row in rows]),
        shapes=[charts.rule("x", 0)],
    )
