"""A text as it is written, and as it is disguised."""

import json

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.results import Result
from components.draw import charts
from components.draw.markup import html, join, titled
from components.tabs.mgt.verdict import badge


def _boxed(title: str, body: str, text: str) -> Markup:
    opener = html(
        '{}<button class="pp-action" data-set="{}" data-reveal="view-mgt-detect">'
        "Open it at the top</button>",
        *(title, json.dumps({"text": text, "item": 0, "passage": 0})),
    )
    return titled(opener, html('<div class="pp-text" tabindex="0">{}</div>', body))


def written(result: Result) -> Markup:
    """The text so far."""
    text = result.tables["texts"][0]["text"]
    return _boxed(result.provenance.data[0].name, text, text)


def say_written(result: Result) -> Markup:
    """The verdict, against the truth."""
    row = result.tables["texts"][0]
    if "verdict" not in row:
        return html("{} words.", len(row["text"].split()))
    if row["reason"]:
        return html("{} The text is {}.", badge(row), row["reason"])
    machine = result.provenance.data[0].kind == "model-written"
    outcomes = {
        (True, True): "A machine wrote it, and was caught.",
        (True, False): "A machine wrote it, and slipped through.",
        (False, True): "A person wrote it: this is a false alarm.",
        (False, False): "A person wrote it, so that is right.",
    }
    return html(
        "{} It scores {:.3g} against a threshold of {:.3g}. {}",
        *(badge(row), row["score"], row["threshold"], outcomes[machine, row["flagged"]]),
    )


def attacked(result: Result) -> Markup:
    """The text with its changes marked."""
    parts = result.tables["text"]
    marked = (
        html('<mark title="Was: {}">{}</mark>', p["was"], p["text"]) if p["was"] else p["text"]
        for p in parts
    )
    return _boxed("After the attack", join(marked, " "), " ".join(charts.column(parts, "text")))


def course(result: Result) -> Figure:
    """The score at each stage, with the threshold for the text's length then."""
    rows = result.tables["stages"]
    common = {"type": "scatter", "x": charts.column(rows, "changed")}
    dashed = {"color": charts.REFERENCE, "dash": "dash"}
    return charts.figure(
        "The score as the text changes",
        [
            common | {"name": "calibrated score", "y": charts.column(rows, "score")},
            common
            | {"name": "flagged above this", "y": charts.column(rows, "threshold")}
            | {"mode": "lines", "line": dashed},
        ],
        265,
        xaxis={"title": "share of the words rewritten", "tickformat": ".0%", "rangemode": "tozero"},
        yaxis={"title": "score", "zeroline": False},
    )


def say_attacked(result: Result) -> Markup:
    """Before and after."""
    first, last = (result.tables["stages"][i] for i in (0, -1))
    if not last["edits"]:
        return html("{} Unchanged, the text scores {:.3g}.", badge(first), first["score"])
    after = f"{last['reason']}" if last["reason"] else f"{last['score']:.3g}"
    return html(
        "{} → {} With {:.0%} of its words rewritten, the text goes from {:.3g} to {}.",
        *(badge(first), badge(last), last["changed"], first["score"], after),
    )
