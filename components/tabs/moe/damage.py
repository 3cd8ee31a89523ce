"""What the cap costs in the real model."""

import json

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.results import Result
from components.draw import charts
from components.draw.charts import column
from components.draw.markup import coloured_text, figures, html, join, scale_key, tint, titled
from components.draw.view import number


def text(result: Result) -> Markup:
    """The text, coloured by how much harder each token became."""
    tokens = []
    for row in result.tables["tokens"]:
        extra = (row["loss"] or 0) - (row["dropless_loss"] or 0)
        colour = tint(charts.BAD if extra > 0 else charts.GOOD, abs(extra) / 3)
        tip = f"{extra:+.2f} nats of surprise" + "; the top guess changed" * bool(row["changed"])
        tokens.append((row["token"], colour, tip))
    key = scale_key(
        "3 nats easier", "3 nats harder", tint(charts.GOOD, 1), "transparent", tint(charts.BAD, 1)
    )
    save = join(
        html(
            '<button class="pp-action" data-save="trace.json" data-text="{}">Download its router '
            "trace</button>",
            json.dumps(trace),
        )
        for trace in result.tables.get("trace", [])
    )
    return titled("Tokens that the cap made harder to predict", coloured_text(tokens) + key + save)


def curve(result: Result) -> Figure:
    """Perplexity against speed-up, as the capacity tightens."""
    rows, free = result.tables.get("curve", []), number(result, "dropless_perplexity")
    on_curve = not rows or rows[0]["policy"] == result.settings["policy"]
    line = {
        "type": "scatter",
        "mode": "lines+markers+text",
        "x": [1, *column(rows, "speed_up")],
        "y": [free, *column(rows, "perplexity")],
        "text": ["", *(f"γ {row['gamma']:g}" for row in rows)],
        "textposition": "top left",
        "cliponaxis": False,
        "name": "Other capacities" if on_curve else "Dropping by score",
    }
    own = {
        "type": "scatter",
        "mode": "markers",
        "x": [number(result, "speed_up")],
        "y": [number(result, "perplexity")],
        "marker": {"symbol": "circle-open", "size": 17, "color": charts.BAD, "line": {"width": 3}},
        "name": "Your setting",
    }
    return charts.figure(
        "More speed costs more quality",
        [line, own],
        300,
        xaxis={"title": "modelled speed-up, by load alone (×)"},
        yaxis={"title": "perplexity (dashed: no cap)"},
        shapes=[charts.rule("y", free)],
    )


def say(result: Result) -> Markup:
    """The damage beside the gain."""
    return html(
        "Perplexity (the model's puzzlement; lower is better) goes from {:.1f} to <b>{:.1f}</b>, "
        "and {:.0%} of its top guesses change, for a modelled speed-up of {:.2f}×.",
        *(number(result, n) for n in ("dropless_perplexity", "perplexity", "changed", "speed_up")),
    )


def policies(result: Result) -> Markup:
    """The claim's policies at their speed-ups."""
    rows = [
        [row["method"], f"{row['perplexity']:.1f}", f"{row['speed_up']:.2f}×"]
        for row in result.tables.get("policies", [])
    ]
    table = figures(["Perplexity", "Modelled speed-up"], rows)
    return titled("The same speed-up, at different prices", table) if rows else Markup()
