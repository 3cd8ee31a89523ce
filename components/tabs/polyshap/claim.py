"""`polyshap.claim`: each estimator's error against its budget."""

from collections import defaultdict
from typing import Any

from plotly.graph_objects import Figure

from backend.core.contract.numerals import number
from backend.engines.polyshap.outputs import ClaimResult, PolyShapCurveRow
from components.draw import charts

_COLOURS = {
    "Order 1": charts.BASELINE,
    "Order 2": charts.PURPLE,
    "Order 3": charts.PAPER,
    "Automatic": charts.GOOD,
    "shap": charts.BAD,
    "Permutation": charts.REFERENCE,
    "RegressionMSR": "#cc79a7",
}
PANEL_HEIGHT = 300


def _line(name: str, points: list[PolyShapCurveRow], panel: str) -> dict[str, Any]:
    colour = next(colour for start, colour in _COLOURS.items() if name.startswith(start))
    middle = [10 ** p["value"] for p in points]
    low = [10 ** (p["value"] if p["low"] is None else p["low"]) for p in points]
    high = [10 ** (p["value"] if p["high"] is None else p["high"]) for p in points]
    # Paired order 2 lies exactly on paired order 1, so it is drawn as rings around it.
    rings = name == "Order 2, paired"
    return {
        "type": "scatter",
        "mode": "markers" if rings else "lines+markers",
        "x": [point["budget"] for point in points],
        "y": middle,
        "error_y": {
            "array": [h - m for h, m in zip(high, middle, strict=True)],
            "arrayminus": [m - lo for lo, m in zip(low, middle, strict=True)],
            "thickness": 1,
            "width": 0,
            "visible": not rings,
        },
        "line": {"color": colour, "dash": "dot" if "unpaired" in name else "solid"},
        "marker": {"size": 12 if rings else 5, "symbol": "circle-open" if rings else "circle"},
        "name": name,
        "legendgroup": name,
        "showlegend": not panel,
        "xaxis": f"x{panel}",
        "yaxis": f"y{panel}",
        "hovertext": [f"{name}: {number(error, 2)}" for error in middle],
        "hoverinfo": "text",
    }


def error_by_budget(result: ClaimResult) -> Figure:
    """Plot one panel for each table. A line starts where its budget determines the fit."""
    tables: dict[str, dict[str, list[PolyShapCurveRow]]] = defaultdict(lambda: defaultdict(list))
    for point in result.tables["curve"]:
        tables[point["table"]][point["method"]].append(point)
    title = "Error by budget, with 95% intervals"
    if not tables:
        return charts.awaited(title, 130 + PANEL_HEIGHT)
    traces = []
    axes: dict[str, Any] = {}
    count = len(tables)
    for i, (table, methods) in enumerate(tables.items()):
        panel = str(i + 1) if i else ""
        traces += [_line(name, points, panel) for name, points in sorted(methods.items())]
        budgets = sorted({p["budget"] for points in methods.values() for p in points})
        bottom = 1 - (i + 1) / count + (0.09 if i + 1 < count else 0)
        axes[f"xaxis{panel}"] = {
            "title": f"{table}: budget (coalitions)",
            "type": "log",
            "tickvals": budgets,
            "anchor": f"y{panel}",
        }
        axes[f"yaxis{panel}"] = {
            "title": "relative squared error",
            "type": "log",
            "dtick": 2,
            "exponentformat": "power",
            "domain": [bottom, 1 - i / count - (0.02 if i else 0)],
            "anchor": f"x{panel}",
        }
    return charts.figure(title, traces, 130 + PANEL_HEIGHT * count, **axes)
