"""The further evidence of `mip.claim`: the time that each policy takes to plan."""

from plotly.graph_objects import Figure

from backend.engines.mip.outputs import ClaimResult
from components.draw import charts
from components.tabs.mip.colours import COLOURS


def times(result: ClaimResult) -> Figure:
    """Draw each network's time for one executed action."""
    return charts.method_bars(
        "The network's time per action",
        result.tables["times"],
        COLOURS,
        lambda row: row["milliseconds"],
        "milliseconds",
        form="",
    )
