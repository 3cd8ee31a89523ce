"""The opening view: where the answer's attention goes, token by token and layer by layer."""

import json

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.results import Record, Result
from backend.engines.prefix_memory.spec import LORA, MEMORY, PAPER, PREFIX
from components.draw import charts
from components.draw.charts import column
from components.draw.markup import html, join, legend, tint, titled
from components.draw.view import Html, Plot, View, number

FULL = 0.03  # a token with this share of the attention is drawn at full strength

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
    return titled(Markup("Layer by layer<small>Click one to see it above.</small>"), body)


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
    return charts.figure("What each takes the request for", bars, 330, yaxis=axis)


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


def _token(row: Record) -> Markup:
    colour = tint(_PARTS[row["kind"]], (row["attention"] / FULL) ** 0.5)
    return html(
        '<span class="pp-{kind}" style="background:{0}" title="{attention:.1%}">{1}</span>',
        *(colour, row["token"].replace("\n", " ")),
        **row,
    )


def _answer(result: Result, key: str) -> Markup:
    best = max(result.tables["intents"], key=lambda row: row[key])
    return html("<span>→ <b>{}</b> {:.0%}</span>", best["intent"], best[key])


def _reading(result: Result) -> Markup:
    tokens = result.tables["tokens"]
    shares = {k: sum(row["attention"] for row in tokens if row["kind"] == k) for k in _PARTS}
    memory = number(result, "memory_share")
    body = html(
        '<div class="pp-read"><p>{}</p><div tabindex="0"><p>{}</p></div><p>{}</p></div>'
        '<div class="pp-budget"><p><b>With a '
        "prefix</b>, all share 100% of the attention</p><div>{}</div>{}<p><b>With a memory</b>, "
        "its part of the output is added afterwards</p><div>{}</div>{}</div>{}",
        *(join(_token(row) for row in tokens if row["kind"] == kind) for kind in _PARTS),
        join(_piece(shares[part], colour, 0.07) for part, colour in _PARTS.items()),
        *(_answer(result, "prefix"), _piece(memory, charts.PAPER, 0.07), _answer(result, "memory")),
        legend(_PARTS | {"memory": charts.PAPER}),
    )
    title = (
        "What the model reads<small>Squares are the trained prefix. Darker gets more "
        "attention.</small>"
    )
    return titled(Markup(title), body)


VIEW = View(
    PAPER.experiment("attention"),
    (Html(_reading, 3), Plot(_fading, 2)),
    _say,
    more=(Html(_layers), Plot(_intents)),
)
