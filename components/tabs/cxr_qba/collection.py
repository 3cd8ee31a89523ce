"""Many reports: the questions' grades, and how well each reader agrees with the known findings."""

from collections.abc import Sequence

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.results import Record, Result
from backend.engines.cxr_qba.spec import GRADES, NAMES, PAPER
from components.draw import answers, charts
from components.draw.charts import column
from components.draw.markup import html
from components.draw.view import Html, Plot, View

_READERS = {"rules": charts.PAPER, "keywords": charts.BASELINE, "model": charts.PURPLE}


def histogram(counts: Sequence[Record]) -> Figure:
    """Questions by grade."""
    bars = [
        {"type": "bar", "name": why, "x": column(own, "grade"), "y": column(own, "pairs")}
        for why in dict.fromkeys(column(counts, "limited_by"))
        for own in [[row for row in counts if row["limited_by"] == why]]
    ]
    across = {"categoryorder": "array", "categoryarray": GRADES, "range": [-0.5, len(GRADES) - 0.5]}
    return charts.figure(
        "Grades, by what holds them down",
        bars,
        250,
        barmode="stack",
        xaxis=across,
        yaxis={"title": "questions"},
    )


def take(result: Result) -> Markup:
    """The graphs and their questions, as a file."""
    words = "Every observation, question and answer, with tags and boxes, as JSON."
    if not result.tables["files"]:
        words = "Open-i's licence does not allow passing on what is made from its reports."
    return answers.take_away(result.tables.get("files", []), words)


def _agreement(result: Result) -> Figure:
    rows = result.tables["findings"][:10]
    bars = [
        charts.columns(
            NAMES[key],
            colour,
            [f"{r['finding']} ({r['reports']})" for r in rows],
            column(rows, key),
        )
        for key, colour in _READERS.items()
        if key in result.metrics
    ]
    title = (
        "Agreement, for the commonest findings" if rows else "No findings were given to score by"
    )
    return charts.figure(
        title, bars, 340, yaxis={"title": "MCC (1 is perfect)"}, xaxis={"tickangle": -40}
    )


def _say_scored(result: Result) -> Markup:
    words = "{reports:,} reports give {pairs:,} questions."
    if "rules" in result.metrics:
        words += (
            " The findings agree with the codes at an MCC of <b>{rules:.2f}</b> by rules, and "
            "{keywords:.2f} by keywords."
        )
    if "model" in result.metrics:
        words += " The prompted model reaches <b>{model:.2f}</b>."
    return html(words, **result.metrics)


VIEW = View(
    PAPER.experiment("collection"),
    (Plot(_agreement, 3), Plot(lambda result: histogram(result.tables["grades"]), 2)),
    _say_scored,
    more=(Html(take),),
)
EVIDENCE = (Plot(_agreement),)
