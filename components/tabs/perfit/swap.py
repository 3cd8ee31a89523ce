"""`perfit.swap`: one reader's headlines, sorted with their own edit and with another's."""

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import percent
from backend.engines.perfit.outputs import EditChoice, SwapResult
from backend.engines.perfit.spec import PAPER
from components.draw import charts
from components.draw.markup import html, join, tint, titled
from components.draw.view import Html, Plot, View

_COLOURS: dict[EditChoice, str] = {
    "collective": charts.REFERENCE,
    "own": charts.PAPER,
    "borrowed": charts.BASELINE,
}


def _names(result: SwapResult) -> dict[EditChoice, str]:
    return {
        "collective": "Collective only",
        "own": f"With reader {result.settings['reader']}'s edit",
        "borrowed": f"With reader {result.settings['lender']}'s edit",
    }


def _marked(action: str, wanted: str) -> Markup:
    colour, mark = (charts.GOOD, "✓") if action == wanted else (charts.BAD, "✗")
    return html('<span style="background:{}">{} {}</span>', tint(colour, 0.4), action, mark)


def _headlines(result: SwapResult) -> Markup:
    """For each topic, the action that the reader wants and what each choice of edits does."""
    headlines = result.tables["headlines"]
    lines = []
    for topic in dict.fromkeys(row["topic"] for row in headlines):
        rows = [row for row in headlines if row["topic"] == topic]
        cells = (join(_marked(row[choice], row["wanted"]) for row in rows) for choice in _COLOURS)
        lines.append(
            html(
                '<tr><th scope="row" title="{}">{}: <b>{}</b></th>{}</tr>',
                " / ".join(row["headline"] for row in rows),
                topic,
                rows[0]["wanted"],
                join(html("<td>{}</td>", cell) for cell in cells),
            )
        )
    table = html(
        '<div class="pp-scroll" tabindex="0"><table class="pp-list pp-sorted">'
        "<thead><tr><th>Reader {} wants</th>{}</tr></thead><tbody>{}</tbody></table></div>",
        result.settings["reader"],
        join(html("<th>{}</th>", name) for name in _names(result).values()),
        join(lines),
    )
    return titled("Two new headlines on each topic", table)


def _probabilities(result: SwapResult) -> Figure:
    rows, names = result.tables["chances"], _names(result)
    bars = [
        {
            "type": "bar",
            "name": names[choice],
            "x": [row["label"] for row in rows],
            "y": [row[choice] for row in rows],
            "marker": {"color": colour},
        }
        for choice, colour in _COLOURS.items()
    ]
    axis = {"title": "probability", "tickformat": ".0%", "range": [0, 1]}
    return charts.figure("What to do with your headline", bars, 280, yaxis=axis)


def _say(result: SwapResult) -> Markup:
    reader, lender = result.settings["reader"], result.settings["lender"]
    sentence = html(
        "The model sorts {} of reader {}'s headlines right with the collective edit alone, and "
        "<b>{}</b> with their own on top.",
        percent(result.metrics["collective"]),
        reader,
        percent(result.metrics["own"]),
    )
    if lender != reader:
        borrowed = percent(result.metrics["borrowed"])
        sentence += html(" With reader {}'s edit it gets <b>{}</b>.", lender, borrowed)
    return sentence


VIEW = View(PAPER.experiment("swap"), (Html(_headlines, 2), Plot(_probabilities)), _say)
