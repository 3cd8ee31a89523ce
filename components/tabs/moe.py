"""MoE latency: expert loads under the cap, devices waiting for the slowest, and the damage."""

from typing import Any

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.results import Result
from backend.engines.moe.spec import PAPER
from components import charts
from components.charts import column
from components.markup import coloured_text, html, join, scale_key, tint, titled
from components.view import Html, Plot, Section, Tab, View, number


def _loads(result: Result) -> Figure:
    experts = result.tables["experts"]
    bars = [
        {
            "type": "bar",
            "x": column(experts, "expert"),
            "y": column(experts, key),
            "marker": {"color": colour, "pattern": {"shape": pattern, "size": 5, "solidity": 0.45}},
            "name": name,
            "hoverinfo": "x+y+name",
        }
        for key, name, colour, pattern in (
            ("kept", "Kept", charts.PAPER, ""),
            ("dropped", "Dropped", charts.BAD, "/"),
        )
    ]
    lines = [
        {
            "type": "scatter",
            "mode": "lines",
            "x": [-0.5, len(experts) - 0.5],
            "y": [result.metrics[metric]] * 2,
            "line": {"color": colour, "dash": dash, "width": 2},
            "name": name,
            "hoverinfo": "y+name",
        }
        for metric, name, colour, dash in (
            ("capacity", "Cap", charts.BAD, "dash"),
            ("mean_load", "Mean", charts.REFERENCE, "dot"),
        )
    ]
    return charts.figure(
        f"Tokens sent to each expert, layer {result.settings['layer']}",
        bars + lines,
        380,
        barmode="stack",
        legend={"traceorder": "normal"},
        xaxis={"title": "expert"},
        yaxis={"title": "tokens"},
    )


def _timeline(result: Result) -> Figure:
    devices = result.tables["devices"]
    gap = max(1, len(devices) // 6)
    bars: list[dict[str, Any]] = []
    for key, name, colour, top in (
        ("before", "No cap", charts.BASELINE, 0),
        ("after", "Capped", charts.PAPER, len(devices) + gap),
    ):
        loads = column(devices, key)
        common = {
            "type": "bar",
            "orientation": "h",
            "y": [top + i for i in range(len(loads))],
            "width": 0.8,
            "hoverinfo": "x+name",
        }
        bars.append(
            common | {"x": loads, "marker": {"color": colour, "line": {"width": 0}}, "name": name}
        )
        waits = {
            "x": [max(loads) - load for load in loads],
            "name": "Waiting",
            "showlegend": top > 0,
        }
        bars.append(common | waits | {"marker": {"color": charts.FAINT, "line": {"width": 0}}})
    return charts.figure(
        "Every device waits for the slowest",
        bars,
        380,
        barmode="stack",
        legend={"traceorder": "normal"},
        xaxis={"title": "time (in tokens processed)"},
        yaxis={
            "title": "one line per device",
            "showticklabels": False,
            "showgrid": False,
            "zeroline": False,
            "autorange": "reversed",
        },
    )


def _lost(result: Result) -> Markup:
    tokens = [
        (row["token"], tint(charts.BAD, 2 * row["lost"]), f"lost {row['lost']:.0%} of its experts")
        for row in result.tables["tokens"]
    ]
    key = scale_key("none", "half or more", "transparent", tint(charts.BAD, 1))
    return titled(
        "Who pays: experts lost by each token, over all layers", coloured_text(tokens) + key
    )


def _say(result: Result) -> Markup:
    return html(
        "The cap drops <b>{:.1%}</b> of the experts' work. This layer ends {:.2f} times as fast, "
        "and all 24 expert layers together <b>{:.2f} times as fast</b>.",
        *(number(result, name) for name in ("dropped", "layer_speed_up", "speed_up")),
    )


def _damage(result: Result) -> Markup:
    tokens = []
    for row in result.tables["tokens"]:
        extra = (row["loss"] or 0) - (row["dropless_loss"] or 0)
        colour = tint(charts.BAD if extra > 0 else charts.GOOD, abs(extra) / 3)
        tokens.append((row["token"], colour, f"{extra:+.2f} nats of surprise"))
    key = scale_key(
        "3 nats easier", "3 nats harder", tint(charts.GOOD, 1), "transparent", tint(charts.BAD, 1)
    )
    return titled("Tokens that the cap made harder to predict", coloured_text(tokens) + key)


def _say_damage(result: Result) -> Markup:
    return html(
        "Perplexity (the model's puzzlement; lower is better) goes from {:.1f} to <b>{:.1f}</b>, "
        "and {:.0%} of its top guesses change, for a modelled speed-up of {:.2f}.",
        *(number(result, n) for n in ("dropless_perplexity", "perplexity", "changed", "speed_up")),
    )


_CARD = join(
    html(
        '<rect x="{0}" y="{1}" width="16" height="{2}" fill="#d55e00" opacity=".55"/>'
        '<rect x="{0}" y="{3}" width="16" height="{4}" fill="#2b8cd6"/>',
        *(22 + 20 * i, 102 - load, max(load - 50, 0), 102 - min(load, 50), min(load, 50)),
    )
    for i, load in enumerate([30, 42, 18, 94, 26, 36, 66, 14, 44, 24])
) + Markup('<path d="M14 52h212" stroke="#d55e00" stroke-width="2" stroke-dasharray="6 4"/>')

TAB = Tab(
    paper=PAPER,
    intro="A mixture of experts (MoE) sends each token to 8 of 32 small networks, spread over "
    "devices. Popular experts get long queues, and everyone waits for them. So cap the queues.",
    controls=("gamma", "devices", "policy", "trace", "layer"),
    views=(
        View(
            PAPER.experiment("latency"), (Plot(_loads), Plot(_timeline)), _say, more=(Html(_lost),)
        ),
    ),
    sections=(
        Section(
            "What does the cap cost?",
            "Run your text through the real Granite model, with the capacity and policy set above "
            "acting in every layer. It needs about 4 GB of memory.",
            View(PAPER.experiment("quality"), (Html(_damage),), _say_damage),
            ("text",),
        ),
    ),
    measure="extra loss in nats per token (lower is better)",
    card=_CARD,
)
