"""The Pareto front of the warm reward against the night one, with the visitor's place on it."""

import json
import math

from markupsafe import Markup

from backend.core.contract.numerals import percent
from backend.engines.diffusion_blend.outputs import DiffusionFrontRow, DrawResult
from backend.engines.diffusion_blend.settings import TRIANGLE
from components.draw import charts
from components.draw.markup import html, join, titled
from components.draw.planes import Plane, Span
from components.tabs.diffusion_blend.draw import meters
from components.tabs.diffusion_blend.galleries import webp_address

_WIDTH, _HEIGHT = 330, 245
_TIP_WIDTH, _TIP_HEIGHT = 164, 116
_FARTHEST = 20  # no picture earns such a reward
_KEY = """<p class="pp-small">Grey dots were measured beforehand, at strength 1 on other prompts. \
Those off the line include Happy. Point at one to see its pictures, and click to go there.</p>"""
_TIP = """<g class="pp-stop" data-set="{values}"><circle cx="{x:.1f}" cy="{y:.1f}" r="9"/>\
<g transform="translate({left:.1f} {top:.1f})"><rect width="{width}" height="{height}" rx="6"/>\
<image x="4" y="4" width="156" height="78" href="{picture}"/><text x="82" y="97">{first}</text>\
<text x="82" y="111">{second}</text></g></g>"""


def _span(values: list[float]) -> Span:
    """Whole numbers that cover the values, with room for a label at each end."""
    low, high = max(min(values), -_FARTHEST), min(max(values), _FARTHEST)
    return math.floor(low - 0.4), math.ceil(high + 0.4)


def _tip(row: DiffusionFrontRow, x: float, y: float) -> Markup:
    happy, warm, night = map(percent, row["weights"])
    values = dict(zip(TRIANGLE, row["weights"], strict=True)) | {
        "plain": 0,
        "yours": 0,
        "strength": 1,
    }
    return html(
        _TIP,
        values=json.dumps(values),
        x=x,
        y=y,
        left=x + 12 if x + 12 + _TIP_WIDTH < _WIDTH else max(x - 12 - _TIP_WIDTH, 0),
        top=min(y, _HEIGHT - _TIP_HEIGHT),
        width=_TIP_WIDTH,
        height=_TIP_HEIGHT,
        picture=webp_address(row["webp"]),
        first=f"warm {warm}, night {night}",
        second=f"happy {happy}",
    )


def _mark(place: tuple[float, float], label: str, rise: int, fill: str, stroke: str) -> Markup:
    return html(
        '<circle cx="{0:.1f}" cy="{1:.1f}" r="7" fill="{2}" stroke="{3}" stroke-width="2"/>'
        '<text class="pp-named" x="{0:.1f}" y="{4:.1f}">{5}</text>',
        *(*place, fill, stroke, place[1] - rise, label),
    )


def draw(result: DrawResult) -> Markup:
    """The front, and under it each reward's meter."""
    rows, means = result.tables["front"], {r["reward"]: r for r in result.tables["rewards"]}
    warm = [means["warm"]["base"], means["warm"]["blend"], *(row["warm"] for row in rows)]
    night = [means["night"]["base"], means["night"]["blend"], *(row["night"] for row in rows)]
    plane = Plane(_span(warm), _span(night), _WIDTH, _HEIGHT, ("warm reward", "night reward"))
    base, blend, *places = zip(map(plane.x, warm), map(plane.y, night), strict=True)
    edge = plane.points((row["warm"], row["night"]) for row in rows if not row["weights"][0])
    dot = '<circle cx="{:.1f}" cy="{:.1f}" r="4" fill="{}"/>'
    marks = (
        html(
            '<polyline points="{}" fill="none" stroke="{}" stroke-width="2"/>',
            edge,
            charts.REFERENCE,
        ),
        *(html(dot, *place, charts.REFERENCE) for place in places),
        _mark(base, "base", -20, "none", charts.BASELINE),
        _mark(blend, "you", 11, charts.PAPER, "#fff"),
        *(_tip(row, *place) for row, place in zip(rows, places, strict=True)),
    )
    described = "The night reward against the warm one, for blends all over the triangle"
    chart = html('<div class="pp-front">{}</div>', plane.svg(described, join(marks)))
    return titled("Pareto front: warm against night", chart + Markup(_KEY) + meters(result))
