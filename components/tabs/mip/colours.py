"""The colour of each variant, by its name on the page."""

from backend.engines.mip.spec import NAMES
from components.draw import charts

COLOURS = {
    NAMES["mip"]: charts.PAPER,
    NAMES["regression"]: charts.BASELINE,
    NAMES["flow"]: charts.PURPLE,
    NAMES["noise"]: charts.GOOD,
    NAMES["iteration"]: charts.BAD,
}
