"""The further evidence of `prefix-memory.claim`: what filler does to attention and to accuracy."""

from collections.abc import Callable

from plotly.graph_objects import Figure

from backend.engines.prefix_memory.outputs import ClaimResult, PrefixMemoryFadingRow
from components.draw import charts
from components.tabs.prefix_memory.colours import COLOURS

HEIGHT = 340


def _by_filler(
    result: ClaimResult,
    title: str,
    axis: str,
    value: Callable[[PrefixMemoryFadingRow], float | None],
) -> Figure:
    if "fading" not in result.tables:
        return charts.awaited(title, HEIGHT, "An earlier release did not measure this.")
    if not (rows := [row for row in result.tables["fading"] if value(row) is not None]):
        return charts.awaited(title, HEIGHT)
    lengths = sorted({row["filler"] for row in rows})
    return charts.figure(
        title,
        charts.method_lines(rows, COLOURS, lambda row: (row["filler"], value(row)), dots=True),
        HEIGHT,
        xaxis={"title": "tokens of filler before the request", "tickvals": lengths},
        yaxis={"title": axis, "tickformat": ".0%", "rangemode": "tozero"},
    )


def shares(result: ClaimResult) -> Figure:
    """Draw each trained prefix's share of attention against the length of the filler."""
    title = "A prefix's share as the input grows"
    return _by_filler(result, title, "share of attention", lambda row: row["prefix_share"])


def accuracies(result: ClaimResult) -> Figure:
    """Draw each method's accuracy against the length of the filler."""
    title = "Accuracy as the input grows"
    return _by_filler(result, title, "held-out accuracy", lambda row: row["accuracy"])
