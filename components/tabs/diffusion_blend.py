"""Diffusion Blend: pictures from one noise before and after, beside the flat world."""

import math

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core import recorded
from backend.core.results import Record, Result
from backend.engines.diffusion_blend.spec import PAPER
from components import charts
from components.charts import column
from components.markup import html, join, titled
from components.view import Html, Plot, Tab, View, number

ROWS = {"base": "Base model", "blend": "Your blend"}


def _of(result: Result, model: str) -> list[Record]:
    return [row for row in result.tables["images"] if row["model"] == model]


def _pictures(result: Result) -> Markup:
    count = result.settings["images"]
    rows = []
    for model, name in ROWS.items():
        picture = '<img alt="{}, picture {}" src="data:image/png;base64,{}">'
        cells = [html(picture, name, row["image"] + 1, row["png"]) for row in _of(result, model)]
        rows.append(
            html(
                '<div class="pp-label">{}</div>'
                '<div class="pp-gallery" style="--across:{}">{}</div>',
                *(name, max(count, 4), join(cells or [Markup("<i></i>")] * count)),
            )
        )
    return titled("The same noise, denoised twice (32 × 32 pixels)", join(rows))


def _say_pictures(result: Result) -> Markup:
    m = result.metrics
    if "base_colourfulness" not in m:
        return html("the blend is taking shape. The base model comes next.")
    colour, rough = (
        number(result, f"blend_{name}") / number(result, f"base_{name}") - 1
        for name in ("colourfulness", "roughness")
    )
    return html(
        "Your blend is <b>{:.0%} {} colourful</b> and <b>{:.0%} {}</b> than the base model.",
        *(abs(colour), "more" if colour >= 0 else "less"),
        *(abs(rough), "rougher" if rough > 0 else "smoother"),
    )


def _plane(result: Result) -> Figure:
    points, target = result.tables["points"], result.tables["target"]
    heaviest = max(column(target, "weight"))
    clusters = [
        {
            "type": "circle",
            **{f"{a}{end}": row[a] + sign * 2 * math.sqrt(row["variance"])
               for a in "xy" for end, sign in ((0, -1), (1, 1))},
            "fillcolor": f"rgba(139,146,156,{0.55 * row['weight'] / heaviest:.2f})",
            "line": {"color": charts.FAINT, "width": 1},
            "layer": "below",
        }
        for row in target
    ]  # fmt: skip
    gaps = {
        "type": "scatter",
        "mode": "lines",
        **{a: [v for p in points for v in (p[a], p[f"target_{a}"], None)] for a in "xy"},
        "line": {"color": charts.BAD, "width": 0.8},
        "name": "Gap to the exact point",
        "hoverinfo": "skip",
    }
    dots = {
        "type": "scatter",
        "mode": "markers",
        **{a: column(points, a) for a in "xy"},
        "marker": {"color": charts.PAPER, "size": 5},
        "name": "Blend",
        "hoverinfo": "skip",
    }
    reach = max(3.6, *(abs(row[a]) + 0.8 for row in target for a in "xy"))
    axis = {
        "range": [-reach, reach],
        "showticklabels": False,
        "showgrid": False,
        "constrain": "domain",
    }
    return charts.figure(
        "A flat world, where the answer is known",
        [dots, gaps],
        350,
        shapes=clusters,
        xaxis=axis | {"title": "stands for more vivid →"},
        yaxis=axis | {"title": "stands for smoother →", "scaleanchor": "x"},
    )


def _say_plane(result: Result) -> Markup:
    return html(
        "Each dot is one “picture”; grey discs are the exact target. Dots land <b>{:.2f}</b> from "
        "their exact place on average, against {:.2f} for the base model.",
        number(result, "distance"),
        number(result, "base_distance"),
    )


def _card() -> Markup:
    shipped = recorded.read(PAPER, "diffusion-blend.images")
    picture = '<image x="{}" y="{}" width="50" height="50" href="data:image/png;base64,{}"/>'
    return join(
        html(picture, 14 + 54 * row["image"], 3 + 54 * (row["model"] == "blend"), row["png"])
        for row in (shipped.tables["images"] if shipped else [])
    )


TAB = Tab(
    paper=PAPER,
    intro="A diffusion model turns noise into a picture in small steps. We tuned one copy to like "
    "colour and one to like smoothness. At every step, your sliders mix their advice.",
    controls=("vivid", "smooth", "strength", "method"),
    views=(
        View(PAPER.experiment("images"), (Html(_pictures),), _say_pictures, scale=3),
        View(PAPER.experiment("plane"), (Plot(_plane),), _say_plane, scale=2),
    ),
    measure="weighted reward (higher is better)",
    card=_card(),
)
