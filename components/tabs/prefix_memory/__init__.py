"""PrefixMemory: a prefix's share of attention fading layer by layer, and three methods training."""

import json

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.results import Result
from backend.engines.prefix_memory.spec import LORA, MEMORY, PAPER, PREFIX, UNTRAINED
from components import charts
from components.charts import column
from components.markup import html, join, legend, tint, titled
from components.tabs import answers
from components.view import Html, Plot, Section, Tab, View, number

COLOURS = {MEMORY: charts.PAPER, PREFIX: charts.BASELINE, LORA: charts.PURPLE}
_PARTS = {"prefix": charts.BASELINE, "filler": charts.REFERENCE, "request": charts.GOOD}


def _piece(share: float, colour: str, least: float) -> Markup:
    return html(
        '<i style="width:{0:.2%};background:{1}" title="{0:.0%}">{2}</i>',
        *(max(share, 0), tint(colour, 1), f"{share:.0%}" * (share >= least)),
    )


def _layers(result: Result) -> Markup:
    rows = []
    for row in result.tables["layers"]:
        shares = row | {"request": 1 - row["prefix"] - row["filler"]}
        chosen = row["layer"] == result.settings["layer"]
        rows.append(
            html(
                '<button data-set="{}" aria-pressed="{}">Layer {}</button><div>{}</div>'
                "<div>{}</div>",
                *(json.dumps({"layer": 0 if chosen else row["layer"]}), json.dumps(chosen)),
                row["layer"],
                join(_piece(shares[part], colour, 0.14) for part, colour in _PARTS.items()),
                _piece(row["memory"], charts.PAPER, 0.25),
            )
        )
    body = html(
        '<div class="pp-layers"><b></b><b>With a prefix: all share one softmax</b>'
        "<b>With a memory: its part of the output</b>{}</div>{}",
        *(join(rows), legend(_PARTS | {"memory": charts.PAPER})),
    )
    return titled("What the answer draws on", body)


def _fading(result: Result) -> Figure:
    rows, layer = result.tables["lengths"], result.settings["layer"]
    x = column(rows, "filler")
    return charts.figure(
        f"Layer {layer}, as the input grows" if layer else "All layers, as the input grows",
        [
            charts.line("Memory's part", charts.PAPER, x, column(rows, "memory"), dots=True),
            charts.line("Prefix's share", charts.BASELINE, x, column(rows, "prefix"), dots=True),
            charts.line(
                "If all tokens were equal", charts.REFERENCE, x, column(rows, "even"), "dot"
            ),
        ],
        370,
        xaxis={"title": "tokens of filler before the request"},
        yaxis=charts.SHARE,
        shapes=[charts.rule("x", result.settings["filler"])],
    )


def _intents(result: Result) -> Figure:
    rows = result.tables["intents"]
    bars = [
        {
            "type": "bar",
            "name": name,
            "x": [charts.label(intent) for intent in column(rows, "intent")],
            "y": column(rows, key),
            "marker": {"color": COLOURS[name]},
            "texttemplate": "%{y:.0%}",
            "textposition": "outside",
            "cliponaxis": False,
        }
        for key, name in (("prefix", PREFIX), ("memory", MEMORY))
    ]
    axis = charts.SHARE | {"title": "probability", "range": [0, 1.12]}
    return charts.figure("What each takes the request for", bars, 220, yaxis=axis)


def _say(result: Result) -> Markup:
    prefix, memory = (number(result, f"{name}_share") for name in ("prefix", "memory"))
    if not (filler := result.settings["filler"]):
        return html(
            "With no filler the prefix takes <b>{:.0%}</b> of the attention, and leaves the "
            "request the rest. The memory takes none, yet makes <b>{:.0%}</b> of the output.",
            *(prefix, memory),
        )
    return html(
        "With {} tokens of filler, the prefix's share of attention goes from {:.0%} to "
        "<b>{:.0%}</b>, and the memory's part of the output from {:.0%} to <b>{:.0%}</b>.",
        *(filler, number(result, "prefix_share_short"), prefix),
        *(number(result, "memory_share_short"), memory),
    )


def _accuracy(result: Result) -> Figure:
    return charts.figure(
        "Accuracy on other texts",
        charts.lines(
            result.tables["curve"],
            COLOURS | {UNTRAINED: charts.REFERENCE},
            "step",
            "accuracy",
            True,
        ),
        290,
        xaxis={"title": "step (the dashed line is chance)", "range": [0, result.settings["steps"]]},
        yaxis=charts.SHARE,
        shapes=[charts.rule("y", number(result, "chance"))],
    )


def _losses(result: Result) -> Figure:
    return charts.figure(
        "Loss on the training batch",
        charts.lines(result.tables["losses"], COLOURS, "step", "loss"),
        290,
        xaxis=charts.steps_axis(result.settings["steps"]),
        yaxis={"title": "cross-entropy", "rangemode": "tozero"},
    )


def _stretched(result: Result) -> Figure:
    title = "Accuracy after filler"
    if not (rows := result.tables["filler"]):
        later = result.settings["stretch"]
        return charts.awaited(title, 280) if later else charts.figure(f"{title}: off", [], 280)
    lines = charts.lines(rows, COLOURS, "filler", "accuracy", True)
    return charts.figure(title, lines, 280, xaxis={"title": "tokens of filler"}, yaxis=charts.SHARE)


def _spectra(result: Result) -> Figure:
    title = "How many directions each one uses"
    if not (rows := result.tables["spectra"]):
        return charts.awaited(title, 280)
    return charts.figure(
        title,
        charts.lines(rows, COLOURS, "rank", "share"),
        280,
        xaxis={"title": "direction of the last layer's shift"},
        yaxis={"title": "share of its variance", "type": "log", "dtick": 1},
    )


def _say_trained(result: Result) -> Markup:
    start = html("Untrained, distilgpt2 gets {:.0%} right.", number(result, "untrained"))
    if "lora" not in result.metrics:
        return start
    sizes = (
        html(" gets <b>{:.0%}</b> with {:,}", result.metrics[key], result.metrics[f"{key}_weights"])
        for key in ("memory", "prefix", "lora")
    )
    return start + html(" PrefixMemory{} trained weights, prefix tuning{}, and LoRA{}.", *sizes)


_CARD = Markup(
    '<g stroke-width="20"><path d="M20 22h90M20 55h45M20 88h16" stroke="#e69f00"/>'
    '<path d="M65 55h60M36 88h108" stroke="#8b929c"/><path d="M110 22h50M125 55h35M144 88h16" '
    'stroke="#009e73"/><path d="M176 22h44M176 55h44M176 88h44" stroke="#2b8cd6"/></g>'
)

TAB = Tab(
    paper=PAPER,
    intro="Prefix tuning steers a model with a few trained tokens, which must compete with the "
    "input for attention. PrefixMemory adds a trained memory outside that competition.",
    controls=("filler", "prefix", "text"),
    views=(
        View(
            PAPER.experiment("attention"),
            (Html(_layers, 6), Plot(_fading, 5)),
            _say,
            more=(Plot(_intents),),
        ),
    ),
    sections=(
        Section(
            "Train all three",
            "distilgpt2 learns to name a request's intent from a few examples: with a memory, with "
            "a prefix of the length set above, and with LoRA, the usual small adapter.",
            View(
                PAPER.experiment("train"),
                (Plot(_accuracy), Plot(_losses)),
                _say_trained,
                more=(Plot(_stretched), Plot(_spectra), Html(answers.answers)),
                verb="Train",
            ),
            ("dataset", "shots", "start", "ask"),
        ),
    ),
    measure="held-out accuracy (higher is better)",
    card=_CARD,
)
