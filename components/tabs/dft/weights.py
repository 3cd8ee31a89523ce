"""`dft.weights`: the gradient on each token's logit, as a chart and as coloured text."""

from typing import Literal

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.engines.dft.outputs import WeightsResult
from components.draw import charts
from components.draw.markup import coloured_text, html, scale_key, tint, titled
from components.tabs.dft.colours import COLOURS

_COLUMNS: dict[str, Literal["sft", "dft"]] = {"SFT": "sft", "DFT": "dft"}


def gradients(result: WeightsResult) -> Figure:
    """Plot each method's gradient against the probability, with a dot for each token."""
    curve, tokens = result.tables["curve"], result.tables["tokens"]
    probabilities = [row["probability"] for row in curve]
    traces = []
    for name, column in _COLUMNS.items():
        line = charts.line(name, COLOURS[name], probabilities, [row[column] for row in curve])
        dots = {
            "type": "scatter",
            "mode": "markers",
            "x": [row["probability"] for row in tokens],
            "y": [row[column] for row in tokens],
            "text": [charts.label(f"“{row['token'].strip()}”") for row in tokens],
            "marker": {"color": COLOURS[name], "size": 9, "opacity": 0.7},
            "hovertemplate": "%{text}: p = %{x:.2~g}<extra></extra>",
            "cliponaxis": False,
        }
        traces += [line, dots]
    return charts.figure(
        "How hard each token (a dot) is taught",
        traces,
        380,
        xaxis={"title": "probability p that the model already gives it", "range": [-0.02, 1.02]},
        yaxis={"title": "gradient on its logit: weight × (1 − p)", "range": [-0.02, 1.02]},
    )


def demonstration(result: WeightsResult) -> Markup:
    """Show the demonstration under each method, with each token tinted by its gradient."""
    rows = result.tables["tokens"]
    parts = Markup()
    for name, column in _COLUMNS.items():
        largest = max(row[column] for row in rows) or 1
        tokens = []
        for row in rows:
            weight = 1 if name == "SFT" else row["weight"]
            tooltip = f"p = {row['probability']:.2g}, weight {weight:.2g}"
            tokens.append((row["token"], tint(COLOURS[name], row[column] / largest), tooltip))
        key = scale_key("ignored", "taught hardest", "transparent", tint(COLOURS[name], 1))
        parts += html('<p class="pp-label">{}</p>{}{}', name, coloured_text(tokens), key)
    return titled(
        "Where each method spends its effort", html('<div class="pp-two">{}</div>', parts)
    )


def say(result: WeightsResult) -> Markup:
    """State how much of each method's gradient goes to the unlikely tokens."""
    if not result.metrics["unlikely"]:
        return html(
            "The model finds no token here very unlikely, so the two methods differ little."
        )
    return html(
        "The model gives {} of these {} tokens under a 5% chance. "
        "They get <b>{:.0%}</b> of SFT's effort, and <b>{:.0%}</b> with this weighting.",
        result.metrics["unlikely"],
        len(result.tables["tokens"]),
        result.metrics["sft_unlikely_share"],
        result.metrics["unlikely_share"],
    )
