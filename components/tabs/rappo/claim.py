"""`rappo.claim`: the comparison at each share of flipped labels."""

from typing import Any

from plotly.graph_objects import Figure

from backend.engines.rappo.outputs import ClaimResult, RappoNoiseRow
from components.draw import charts
from components.draw.view import Plot
from components.tabs.rappo.comparison import COLOURS


def _with_intervals(name: str, rows: list[RappoNoiseRow]) -> dict[str, Any]:
    half_widths = [row["high"] - row["value"] if row["high"] is not None else 0 for row in rows]
    noises, values = [row["noise"] for row in rows], [row["value"] for row in rows]
    line = charts.line(name, COLOURS[name], noises, values, dots=True)
    return line | {"error_y": {"array": half_widths, "color": COLOURS[name], "width": 0}}


def _by_noise(result: ClaimResult) -> Figure:
    rows = result.tables["noise"]
    return charts.figure(
        "With flipped labels, and 95% intervals",
        [_with_intervals(name, [row for row in rows if row["method"] == name]) for name in COLOURS],
        300,
        xaxis={"title": "label noise (training labels flipped)", "tickformat": ".0%", "dtick": 0.1},
        yaxis={"title": "held-out accuracy", "tickformat": ".1%"},
    )


def _gains(result: ClaimResult) -> Figure:
    return charts.figure(
        "RAPPO minus DPO, paired",
        [_with_intervals("RAPPO", result.tables["gains"])],
        300,
        showlegend=False,
        xaxis={"title": "label noise (training labels flipped)", "tickformat": ".0%", "dtick": 0.1},
        yaxis={"title": "difference in accuracy", "tickformat": ".1%"},
        shapes=[charts.rule("y", 0)],
    )


PANELS = (Plot(_by_noise), Plot(_gains))
