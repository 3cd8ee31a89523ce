"""`prefix-memory.attention`: where the answer's attention goes, by token and by layer."""

import json
from collections.abc import Mapping
from typing import Literal

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import counted, percent
from backend.engines.prefix_memory.findings import MEMORY, PREFIX
from backend.engines.prefix_memory.outputs import AttentionResult, PrefixMemoryTokenRow, TokenKind
from backend.engines.prefix_memory.spec import EXAMPLE_INTENT, EXAMPLE_REQUEST, PAPER
from components.draw import charts
from components.draw.markup import html, join, legend, tint, titled
from components.draw.view import Html, Plot, View
from components.tabs.prefix_memory.colours import COLOURS

DARKEST_ATTENTION = 0.03  # a token with this share of the attention is drawn at full strength
_KIND_COLOURS: dict[TokenKind, str] = {
    "prefix": charts.BASELINE,
    "filler": charts.REFERENCE,
    "request": charts.GOOD,
}


def _legend() -> Markup:
    colours: dict[str, str] = dict(_KIND_COLOURS.items())
    return legend(colours | {"memory": charts.PAPER})


def _bar(share: float, colour: str, labelled_from: float) -> Markup:
    """A bar as wide as the share, with the share written in it if it is wide enough."""
    return html(
        '<i style="width:{0:.2%};background:{1}" title="{2}">{3}</i>',
        max(share, 0),
        tint(colour, 1),
        percent(max(share, 0)),
        percent(share) if share >= labelled_from else "",
    )


def _stacked_bar(shares: Mapping[TokenKind, float], labelled_from: float) -> Markup:
    return join(_bar(shares[kind], colour, labelled_from) for kind, colour in _KIND_COLOURS.items())


def _layers(result: AttentionResult) -> Markup:
    """Both methods' shares in each layer, with a button that chooses the layer for the curves."""
    rows = []
    for row in result.tables["layers"]:
        shares: dict[TokenKind, float] = {
            "prefix": row["prefix"],
            "filler": row["filler"],
            "request": 1 - row["prefix"] - row["filler"],
        }
        chosen = row["layer"] == result.settings["layer"]
        rows.append(
            html(
                '<button data-set="{}" aria-pressed="{}">Layer {}</button>'
                "<div>{}</div><div>{}</div>",
                json.dumps({"layer": 0 if chosen else row["layer"]}),
                json.dumps(chosen),
                row["layer"],
                _stacked_bar(shares, 0.14),
                _bar(row["memory"], charts.PAPER, 0.25),
            )
        )
    body = html(
        '<div class="pp-layers"><b></b><b>With a prefix: all share one softmax</b>'
        "<b>With a memory: its part of the output</b>{}</div>{}",
        join(rows),
        _legend(),
    )
    return titled(
        Markup("Layer by layer<small>Click one to show it in the main view.</small>"), body
    )


def _shares_by_length(result: AttentionResult) -> Figure:
    rows, layer = result.tables["lengths"], result.settings["layer"]
    filler = [row["filler"] for row in rows]
    memory = [row["memory"] for row in rows]
    prefix = [row["prefix"] for row in rows]
    even = [row["even"] for row in rows]
    return charts.figure(
        f"Layer {layer}, as the input grows" if layer else "All layers, as the input grows",
        [
            charts.line("Memory's part", charts.PAPER, filler, memory, dots=True),
            charts.line("Prefix's share", charts.BASELINE, filler, prefix, dots=True),
            charts.line("Under uniform attention", charts.REFERENCE, filler, even, "dot"),
        ],
        370,
        xaxis={"title": "tokens of filler before the request"},
        yaxis=charts.SHARE,
        shapes=[charts.rule("x", result.settings["filler"])],
    )


def _intents(result: AttentionResult) -> Figure:
    rows = result.tables["intents"]
    probabilities = {
        PREFIX: [row["prefix"] for row in rows],
        MEMORY: [row["memory"] for row in rows],
    }
    bars = [
        {
            "type": "bar",
            "name": name,
            "x": [charts.label(row["intent"]) for row in rows],
            "y": heights,
            "marker": {"color": COLOURS[name]},
            "texttemplate": "%{y:.0%}",
            "textposition": "outside",
            "cliponaxis": False,
        }
        for name, heights in probabilities.items()
    ]
    axis = charts.SHARE | {"title": "probability", "range": [0, 1.12]}
    return charts.figure("The predicted intent", bars, 330, yaxis=axis)


def _shares_sentence(result: AttentionResult) -> Markup:
    metrics, filler = result.metrics, result.settings["filler"]
    if not filler:
        return html(
            "With no filler the prefix takes <b>{}</b> of the attention. The memory takes none, "
            "yet makes <b>{}</b> of the output.",
            percent(metrics["prefix_share"]),
            percent(metrics["memory_share"]),
        )
    return html(
        "With {} of filler, the prefix's share of attention goes from {} to <b>{}</b>, and the "
        "memory's part of the output from {} to <b>{}</b>.",
        counted(filler, "token"),
        percent(metrics["prefix_share_short"]),
        percent(metrics["prefix_share"]),
        percent(metrics["memory_share_short"]),
        percent(metrics["memory_share"]),
    )


def _intents_sentence(result: AttentionResult) -> Markup:
    """Name both predictions. The right intent is known for the example request alone."""
    prefix = max(result.tables["intents"], key=lambda row: row["prefix"])["intent"]
    memory = max(result.tables["intents"], key=lambda row: row["memory"])["intent"]
    if prefix == memory:
        return html("Both predict the intent “{}”.", prefix)
    if result.settings["text"] == EXAMPLE_REQUEST and prefix == EXAMPLE_INTENT:
        return html(
            "Yet here <b>the memory is wrong</b>: it predicts “{}”, and the prefix rightly “{}”.",
            memory,
            prefix,
        )
    return html("They disagree: the prefix predicts “{}”, and the memory “{}”.", prefix, memory)


def _say(result: AttentionResult) -> Markup:
    return join((_shares_sentence(result), _intents_sentence(result)), " ")


def _token(row: PrefixMemoryTokenRow) -> Markup:
    return html(
        '<span class="pp-{}" style="background:{}" title="{}">{}</span>',
        row["kind"],
        tint(_KIND_COLOURS[row["kind"]], (row["attention"] / DARKEST_ATTENTION) ** 0.5),
        percent(row["attention"], 1),
        row["token"].replace("\n", " "),
    )


def _likeliest_intent(result: AttentionResult, model: Literal["prefix", "memory"]) -> Markup:
    best = max(result.tables["intents"], key=lambda row: row[model])
    return html("<span>→ <b>{}</b> {}</span>", best["intent"], percent(best[model]))


def _tokens(result: AttentionResult) -> Markup:
    """The tokens that the model reads, shaded by attention, above each method's answer."""
    rows = {
        kind: [row for row in result.tables["tokens"] if row["kind"] == kind]
        for kind in _KIND_COLOURS
    }
    shares = {kind: sum(row["attention"] for row in rows[kind]) for kind in rows}
    body = html(
        '<div class="pp-read"><p>{}</p><div tabindex="0"><p>{}</p></div><p>{}</p></div>'
        '<div class="pp-budget">'
        "<p><b>With a prefix</b>, all share 100% of the attention</p><div>{}</div>{}"
        "<p><b>With a memory</b>, its part of the output is added afterwards</p><div>{}</div>{}"
        "</div>{}",
        join(map(_token, rows["prefix"])),
        join(map(_token, rows["filler"])),
        join(map(_token, rows["request"])),
        _stacked_bar(shares, 0.07),
        _likeliest_intent(result, "prefix"),
        _bar(result.metrics["memory_share"], charts.PAPER, 0.07),
        _likeliest_intent(result, "memory"),
        _legend(),
    )
    title = Markup(
        "What the model reads"
        "<small>Squares are the trained prefix. Darker gets more attention.</small>"
    )
    return titled(title, body)


VIEW = View(
    PAPER.experiment("attention"),
    (Html(_tokens, 3), Plot(_shares_by_length, 2)),
    _say,
    more=(Html(_layers), Plot(_intents)),
)
