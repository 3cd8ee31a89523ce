"""Draws `diffusion-blend.strip`: the pictures and the rewards along one slider."""

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import fixed, number, percent
from backend.engines.diffusion_blend.outputs import StripResult
from backend.engines.diffusion_blend.settings import REWARDS, STOPS, STRIP_PICTURES
from components.draw import charts
from components.draw.markup import html, join, titled
from components.tabs.diffusion_blend.galleries import BLANK, grid, image


def _stop(result: StripResult, value: float) -> str:
    return number(value) if result.settings["sweep"] == "strength" else percent(value)


def _swept(result: StripResult) -> str:
    sweep = result.settings["sweep"]
    return f"share of {REWARDS[sweep].lower()}" if sweep in REWARDS else "strength"


def pictures(result: StripResult) -> Markup:
    """Draw a row for each noise and a column for each stop."""
    table = result.tables["images"]
    cells = []
    for i in range(STRIP_PICTURES):
        drawn = [
            image(r["png"], f"At {_stop(result, r['stop'])}") for r in table if r["image"] == i
        ]
        cells += [*drawn, *[BLANK] * (STOPS - len(drawn))]
    cells += [html("<span>{}</span>", _stop(result, r["stop"])) for r in table if r["image"] == 0]
    return titled(
        f"From left to right: more {_swept(result).removeprefix('share of ')}",
        grid("pp-film", STOPS, cells),
    )


def rewards(result: StripResult) -> Figure:
    """Each reward along the strip."""
    curve = result.tables["rewards"]
    styles = ((charts.BAD, "circle"), (charts.GOOD, "square"), (charts.PURPLE, "diamond"))
    lines = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "x": [row["stop"] for row in curve],
            "y": [row[reward] for row in curve],
            "marker": {"color": colour, "symbol": symbol, "size": 7},
            "name": name,
        }
        for (reward, name), (colour, symbol) in zip(REWARDS.items(), styles, strict=True)
    ]
    shares = ".0%" if result.settings["sweep"] in REWARDS else ""
    return charts.figure(
        "What each reward does",
        lines,
        280,
        xaxis={"title": _swept(result), "tickformat": shares},
        yaxis={"title": "reward"},
    )


def say(result: StripResult) -> Markup:
    """Each reward's change from end to end."""
    if len(result.tables["rewards"]) < 2:
        return html("the first stops are being drawn.")
    metrics = result.metrics
    values = (metrics["vivid_change"], metrics["smooth_change"], metrics["vehicle_change"])
    changes = (
        html("{} by <b>{}</b>", name.lower(), fixed(value, 1, signed=True))
        for name, value in zip(REWARDS.values(), values, strict=True)
    )
    return html("From left to right, the rewards change: {}.", join(changes, ", "))
