"""`dft.weights`: the gradient on each token's logit, as a chart and as coloured text."""

from typing import Literal

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import counted, number, percent
from backend.engines.dft.outputs import WeightsResult
from components.draw import charts
from components.draw.answers import marked_space
from components.draw.markup import coloured_text, html, scale_key, tint, titled
from components.tabs.dft.colours import COLOURS

_COLUMNS: dict[str, Literal["sft", "dft"]] = {"SFT": "sft", "DFT": "dft"}


def _hover_text(token: str, probability: float) -> str:
    shown = charts.label(token.strip() or marked_space(token))
    return f"“{shown}”: p = {number(probability, 2)}"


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
            "text": [_hover_text(row["token"], row["probability"]) for row in tokens],
            "marker": {"color": COLOURS[name], "size": 9, "opacity": 0.7},
            "hovertemplate": "%{text}<extra></extra>",
            "cliponaxis": False,
        }
        traces += [line, dots]
    return charts.figure(
        "The gradient on each token (a dot)",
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
            tooltip = f"p = {number(row['probability'], 2)}, weight {number(weight, 2)}"
            tokens.append((row["token"], tint(COLOURS[name], row[column] / largest), tooltip))
        key = scale_key("no gradient", "largest gradient", "transparent", tint(COLOURS[name], 1))
        parts += html('<p class="pp-label">{}</p>{}{}', name, coloured_text(tokens), key)
    return titled(
        "Which tokens each method learns from", html('<div class="pp-two">{}</div>', parts)
    )


def say(result: WeightsResult) -> Markup:
    """State how much of each method's gradient goes to the unlikely tokens."""
    if not (unlikely := result.metrics["unlikely"]):
        return html(
            "No token here has a probability under 5%, which is where SFT and DFT differ most."
        )
    return html(
        "The model gives {} of {} a probability under 5%, at the chart's left edge. {} <b>{}</b> "
        "of SFT's gradient, and <b>{}</b> of DFT's.",
        unlikely,
        counted(len(result.tables["tokens"]), "token"),
        "It gets" if unlikely == 1 else "They get",
        percent(result.metrics["sft_unlikely_share"]),
        percent(result.metrics["unlikely_share"]),
    )
