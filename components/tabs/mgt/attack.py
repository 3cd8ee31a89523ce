"""The pictures and sentence of `mgt.attack`: the disguised text, and its score at each stage."""

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import number, percent
from backend.engines.mgt.outputs import AttackResult
from components.draw import charts
from components.draw.markup import html, join
from components.tabs.mgt.verdict import badge, text_box


def text(result: AttackResult) -> Markup:
    """Show the text with its changes marked."""
    spans = result.tables["text"]
    marked = (
        html('<mark title="Was: {}">{}</mark>', span["was"], span["text"])
        if span["was"]
        else span["text"]
        for span in spans
    )
    return text_box("After the attack", join(marked, " "), " ".join(span["text"] for span in spans))


def scores(result: AttackResult) -> Figure:
    """Draw the score at each stage, with the threshold for the text's length at that stage."""
    stages = result.tables["stages"]
    changed = [row["changed"] for row in stages]
    score = {
        "type": "scatter",
        "name": "calibrated score",
        "x": changed,
        "y": [row["score"] for row in stages],
    }
    threshold = {
        "type": "scatter",
        "name": "threshold",
        "x": changed,
        "y": [row["threshold"] for row in stages],
        "mode": "lines",
        "line": {"color": charts.REFERENCE, "dash": "dash"},
    }
    return charts.figure(
        "The score as the text changes",
        [score, threshold],
        265,
        xaxis={"title": "share of the words rewritten", "tickformat": ".0%", "rangemode": "tozero"},
        yaxis={"title": "score", "zeroline": False},
    )


def say(result: AttackResult) -> Markup:
    """State the verdict and the score before and after the attack."""
    first, last = result.tables["stages"][0], result.tables["stages"][-1]
    if not last["edits"]:
        return html("{} Unchanged, the text scores {}.", badge(first), number(first["score"]))
    return html(
        "{} → {} With {} of its words rewritten, the text goes from {} to {}.",
        badge(first),
        badge(last),
        percent(last["changed"]),
        number(first["score"]),
        last["reason"] or number(last["score"]),
    )
