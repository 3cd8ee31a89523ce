"""One reader's headlines, sorted with their own edit and with another's."""

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.results import Result
from backend.engines.perfit.spec import PAPER
from components.draw import charts
from components.draw.charts import column
from components.draw.markup import html, join, tint, titled
from components.draw.view import Html, Plot, View

_WAYS = {"collective": charts.REFERENCE, "own": charts.PAPER, "borrowed": charts.BASELINE}


def _names(result: Result) -> dict[str, str]:
    reader, lender = result.settings["reader"], result.settings["lender"]
    names = ("Collective only", f"With {reader}'s edit", f"With {lender}'s edit")
    return dict(zip(_WAYS, names, strict=True))


def _marked(said: str, wanted: str) -> Markup:
    colour, mark = (charts.GOOD, "✓") if said == wanted else (charts.BAD, "✗")
    return html('<span style="background:{}">{} {}</span>', tint(colour, 0.4), said, mark)


def _sorted(result: Result) -> Markup:
    rows, body = result.tables["headlines"], []
    for topic in dict.fromkeys(column(rows, "topic")):
        own = [row for row in rows if row["topic"] == topic]
        cells = (join(_marked(row[way], row["wanted"]) for row in own) for way in _WAYS)
        body.append(
            html(
                '<tr><th scope="row" title="{}">{}: <b>{}</b></th>{}</tr>',
                *(" / ".join(column(own, "headline")), topic, own[0]["wanted"]),
                join(html("<td>{}</td>", cell) for cell in cells),
            )
        )
    table = html(
        '<div class="pp-scroll" tabindex="0"><table class="pp-list '
        'pp-sorted"><thead><tr><th>Reader '
        "{} wants</th>{}</tr></thead><tbody>{}</tbody></table></div>",
        result.settings["reader"],
        join(html("<th>{}</th>", name) for name in _names(result).values()),
        join(body),
    )
    return titled("Two new headlines on each topic", table)


def _chances(result: Result) -> Figure:
    rows, names = result.tables["chances"], _names(result)
    bars = [
        {"type": "bar", "name": names[way], "x": column(rows, "label"), "y": column(rows, way)}
        | {"marker": {"color": colour}}
        for way, colour in _WAYS.items()
    ]
    axis = {"title": "probability", "tickformat": ".0%", "range": [0, 1]}
    return charts.figure("What to do with your headline", bars, 280, yaxis=axis)


def _say_swapped(result: Result) -> Markup:
    return html(
        "The model sorts <b>{own:.0%}</b> of reader {0}'s headlines right with their own edit, "
        "{collective:.0%} with the collective one alone, and <b>{borrowed:.0%}</b> with reader "
        "{1}'s.",
        *(result.settings["reader"], result.settings["lender"]),
        **result.metrics,
    )


VIEW = View(PAPER.experiment("swap"), (Html(_sorted, 2), Plot(_chances)), _say_swapped)
