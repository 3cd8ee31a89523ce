"""`prompt-bandits.live`: the prompts' estimated scores, and the model's real answers."""

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import counted
from backend.engines.prompt_bandits.outputs import LiveResult
from components.draw import charts
from components.draw.answers import written
from components.draw.markup import html, join, titled
from components.tabs.prompt_bandits.pieces import STATE_COLOURS, download_button


def estimates(result: LiveResult) -> Figure:
    """Plot each prompt at the mean of its answers' scores, sized by its pulls."""
    traces = []
    for state, colour in (STATE_COLOURS | {"rejected": charts.REFERENCE}).items():
        by_number = {
            number: row
            for number, row in enumerate(result.tables["prompts"], 1)
            if row["state"] == state and row["pulls"]
        }
        if rows := list(by_number.values()):
            traces.append(
                {
                    "type": "scatter",
                    "mode": "markers+text",
                    "name": state,
                    "x": [row["second"] for row in rows],
                    "y": [row["first"] for row in rows],
                    "text": list(by_number),
                    "textposition": "top center",
                    "marker": {"color": colour, "size": [6 + 5 * r["pulls"] ** 0.5 for r in rows]},
                    "cliponaxis": False,
                }
            )
    feasible = result.settings["goal"] == "feasible"
    return charts.figure(
        "The estimated scores",
        traces,
        320,
        xaxis={"title": "Brevity →", "range": [-0.05, 1.05]},
        yaxis={"title": "ROUGE-L →", "rangemode": "tozero"},
        shapes=[charts.rule("x", result.settings["threshold"], charts.GOOD)] if feasible else [],
    )


def _paragraphs(pairs: list[tuple[str, str]]) -> Markup:
    lines = join(html("<p><b>{}</b><br>{}</p>", heading, text) for heading, text in pairs)
    return html('<div class="pp-tall pp-said" tabindex="0">{}</div>', lines)


def samples(result: LiveResult) -> Markup:
    """List each prompt's first answer."""
    pairs = [
        (
            f"{i}. {row['prompt']} ({counted(row['pulls'], 'pull')})",
            written(row["sample"]) if row["pulls"] else row["sample"],
        )
        for i, row in enumerate(result.tables["prompts"], 1)
    ]
    return titled("Each prompt's first answer", _paragraphs(pairs))


def answers(result: LiveResult) -> Markup:
    """List the chosen prompts' answers about a new text."""
    title = "The chosen prompts on a new text"
    if "answers" not in result.tables or not result.tables["answers"]:
        return titled(title, html('<p class="pp-small">When the search is over.</p>'))
    rows = result.tables["answers"]
    body = _paragraphs([(row["prompt"], written(row["answer"])) for row in rows])
    text = html('<p class="pp-label">{}</p>', rows[0]["text"])
    return titled(title, text + body + download_button([row["prompt"] for row in rows]))


def say(result: LiveResult) -> Markup:
    """Count the accepted prompts. No true scores are known here to judge them by."""
    return html(
        "After {} the search has accepted <b>{}</b> of the {} prompts. With so few pulls, another "
        "seed may choose otherwise.",
        counted(result.metrics["pulls"], "real answer"),
        result.metrics["size"],
        len(result.tables["prompts"]),
    )
