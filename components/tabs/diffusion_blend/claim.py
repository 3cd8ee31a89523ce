"""Draws `diffusion-blend.claim`: the trade-off curve, and what each method costs."""

from typing import Any

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import fixed, percent
from backend.engines.diffusion_blend.outputs import ClaimResult
from components.draw import charts
from components.draw.markup import html, join, titled
from components.tabs.diffusion_blend.galleries import image

_STYLES = {  # colour, marker, line
    "Retrained": (charts.REFERENCE, "star", "solid"),
    "Soup of full weights": (charts.BASELINE, "square", "solid"),
    "RGG": (charts.BAD, "triangle-up", "dash"),
    "CoDe": (charts.PURPLE, "diamond", "dash"),
    "DB-MPA-LS": (charts.PAPER, "circle-open", "dot"),
    "DB-MPA": (charts.PAPER, "circle", "solid"),
    "Base model": (charts.REFERENCE, "x", "solid"),
}
_SHARE_THE_ENDS = ("Soup of full weights", "DB-MPA-LS", "DB-MPA")
_MEANINGS = {
    "DB-MPA": "mixes predictions",
    "DB-MPA-LS": "draws one model for each step",
    "Retrained": "tuned afresh for this mix",
    "RGG": "follows the reward's gradient",
    "CoDe": "keeps the best of 20 tries",
}


def _whiskers(
    estimates: list[tuple[float, float | None, float | None]], colour: str
) -> dict[str, Any]:
    return {
        "array": [(high or value) - value for value, _, high in estimates],
        "arrayminus": [value - (low or value) for value, low, _ in estimates],
        "color": f"rgba({int(colour[1:3], 16)},{int(colour[3:5], 16)},{int(colour[5:], 16)},0.35)",
        "thickness": 1,
        "width": 0,
    }


def trade_off(result: ClaimResult) -> Figure:
    """Smoothness against colour, as the preference moves from one to the other."""
    curve = [row for row in result.tables["curve"] if row["strength"] == 1]
    ends = [row for row in curve if row["weight"] in (0, 1)]
    traces = []
    for name, (colour, symbol, dash) in _STYLES.items():
        if not (rows := [row for row in curve if row["method"] == name]):
            continue
        if name in _SHARE_THE_ENDS:
            rows += ends
        rows.sort(key=lambda row: row["weight"])
        vivid = [(row["vivid"], row["vivid_low"], row["vivid_high"]) for row in rows]
        smooth = [(row["smooth"], row["smooth_low"], row["smooth_high"]) for row in rows]
        traces.append(
            {
                "type": "scatter",
                "mode": "lines+markers" if len(rows) > 1 else "markers",
                "x": [row["vivid"] for row in rows],
                "y": [row["smooth"] for row in rows],
                "error_x": _whiskers(vivid, colour),
                "error_y": _whiskers(smooth, colour),
                "marker": {"color": colour, "symbol": symbol, "size": 9},
                "line": {"color": colour, "dash": dash, "width": 1.5},
                "text": [f"{percent(row['weight'])} vivid" for row in rows],
                "name": name.removesuffix(" of full weights"),
            }
        )
    return charts.figure(
        "Pareto front (up and right is better)",
        traces,
        450,
        xaxis={"title": "reward for vivid colour"},
        yaxis={"title": "reward for smooth shapes"},
    )


def costs(result: ClaimResult) -> Markup:
    """Each method at equal preferences: an example, its reward, its drift and its work."""
    even = [row for row in result.tables["curve"] if row["weight"] == 0.5]
    rows = join(
        html(
            '<tr><td>{}</td><td>{} <span class="pp-small">{}</span></td><td>{}</td>'
            "<td>{}</td><td>{}</td></tr>",
            image(row["png"], f"A picture by {row['method']}"),
            row["method"],
            _MEANINGS.get(row["method"], ""),
            fixed(row["reward"]),
            "…" if row["drift"] is None else percent(row["drift"], 1),
            fixed(row["calls"], 0),
        )
        for row in sorted(even, key=lambda row: -row["reward"])
    )
    table = (
        '<table class="pp-table"><tr><th>Sample</th><th>Method</th><th>Reward</th><th>Drift</th>'
        '<th>Calls</th></tr>{}</table><p class="pp-small">Drift is how far the pixels moved from '
        "the base model's picture; CoDe's includes its change of noise. Calls are passes through "
        "a network, per picture.</p>"
    )
    return titled("What the reward costs, at equal preferences", html(table, rows))
