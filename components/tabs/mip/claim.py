"""The further evidence of `mip.claim`: actions in nudged states, and the time to plan."""

from plotly.graph_objects import Figure

from backend.engines.mip.outputs import ClaimResult
from components.draw import charts, claims
from components.draw.view import Plot
from components.tabs.mip.colours import COLOURS


def _change(result: ClaimResult) -> Figure:
    rows = result.tables.get("change")
    return claims.method_dots("Expressiveness", rows, "change of the plan after a nudge")


def _off_manifold(result: ClaimResult) -> Figure:
    rows = result.tables.get("off_manifold")
    return claims.method_dots("In unfamiliar states", rows, "off-manifold error (lower is better)")


def _times(result: ClaimResult) -> Figure:
    """Draw each network's time for one executed action."""
    return charts.method_bars(
        "The network's time per action",
        result.tables["times"],
        COLOURS,
        lambda row: row["milliseconds"],
        "milliseconds",
        form="",
    )


EVIDENCE = (Plot(_change), Plot(_off_manifold), Plot(_times))
