"""The runs that take a while: many searches by budget, and one with the real model."""

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.results import Result
from components.draw import charts
from components.draw.charts import column
from components.draw.markup import html, join, titled
from components.tabs.prompt_bandits import replay

COLOURS = {
    "Rejects, means": charts.PAPER,
    "Uniform": charts.BASELINE,
    "Halving, means": charts.GOOD,
    "Halving, linear": charts.PURPLE,
    "Halving, MLP": charts.REFERENCE,
}


def _measure(result: Result) -> str:
    return "hypervolume" if result.settings["goal"] == "pareto" else "reward"


def curve(result: Result) -> Figure:
    """Each variant's mean result by budget, with its 95% interval."""
    rows, measure = result.tables["curve"], _measure(result)
    lines = charts.lines(rows, COLOURS, "budget", measure, True)
    for line in lines:
        own = [row for row in rows if row["method"] == line["name"]]
        reach = [0 if row["high"] is None else row["high"] - row[measure] for row in own]
        line["error_y"] = {"array": reach, "width": 0, "thickness": 1.5}
    pareto = {"title": "share of the true hypervolume", "tickformat": ".0%"}
    return charts.figure(
        "What a larger budget buys",
        lines,
        320,
        xaxis={"title": "pulls per prompt"},
        yaxis=pareto if measure == "hypervolume" else {"title": "true score of the choice"},
    )


def recall(result: Result) -> Figure:
    """How much of the right answer each finds."""
    return charts.figure(
        "How much of the right answer is found",
        charts.lines(result.tables["curve"], COLOURS, "budget", "recall", True),
        320,
        xaxis={"title": "pulls per prompt"},
        yaxis={"title": "recall", "tickformat": ".0%"},
    )


def say_budgets(result: Result) -> Markup:
    """The best variant at a middling budget."""
    measure = _measure(result)
    found = {row["method"]: row[measure] for row in result.tables["curve"] if row["budget"] == 10}
    uniform, style = found.pop("Uniform"), ".1%" if measure == "hypervolume" else ".3f"
    best = max(found, key=lambda name: found[name])
    return html(
        "Over {} searches at 10 pulls per prompt, the best bandit ({}) gets <b>{}</b>, and uniform "
        "sampling <b>{}</b>.",
        *(
            result.metrics["repeats"],
            best.lower(),
            format(found[best], style),
            format(uniform, style),
        ),
    )


def evidence(result: Result) -> Markup:
    """The claim's precision and recall."""
    return replay.scores([(row["method"], row) for row in result.tables["scores"]])


def estimates(result: Result) -> Figure:
    """Each typed prompt at the mean of its answers' scores."""
    rows = [row | {"number": i} for i, row in enumerate(result.tables["prompts"], 1)]
    traces = []
    for state, colour in (replay.STATES | {"rejected": charts.REFERENCE}).items():
        if own := [row for row in rows if row["state"] == state and row["pulls"]]:
            traces.append(
                {
                    "type": "scatter",
                    "mode": "markers+text",
                    "name": "still tried" if state == "active" else state,
                    "x": column(own, "second"),
                    "y": column(own, "first"),
                    "text": column(own, "number"),
                    "textposition": "top center",
                    "marker": {"color": colour, "size": [6 + 5 * r["pulls"] ** 0.5 for r in own]},
                    "cliponaxis": False,
                }
            )
    feasible = result.settings["goal"] == "feasible"
    return charts.figure(
        "Their scores, as far as they are known",
        traces,
        320,
        xaxis={"title": "Brevity →", "range": [-0.05, 1.05]},
        yaxis={"title": "ROUGE-L →", "rangemode": "tozero"},
        shapes=[charts.rule("x", result.settings["threshold"], charts.GOOD)] * feasible,
    )


def _pairs(pairs: list[tuple[str, str]]) -> Markup:
    lines = join(html("<p><b>{}</b><br>{}</p>", *pair) for pair in pairs)
    return html('<div class="pp-tall pp-said" tabindex="0">{}</div>', lines)


def samples(result: Result) -> Markup:
    """Each prompt's first answer."""
    rows = enumerate(result.tables["prompts"], 1)
    pairs = [(f"{i}. {row['prompt']} ({row['pulls']} pulls)", row["sample"]) for i, row in rows]
    return titled("Each prompt's first answer", _pairs(pairs))


def answers(result: Result) -> Markup:
    """The chosen prompts on a new text."""
    title = "The chosen prompts on a new text"
    if not (rows := result.tables.get("answers")):
        return titled(title, html('<p class="pp-small">When the search is over.</p>'))
    body = _pairs([(row["prompt"], row["answer"]) for row in rows])
    text = html('<p class="pp-label">{}</p>', rows[0]["text"])
    return titled(title, text + body + replay.save(column(rows, "prompt")))


def say_live(result: Result) -> Markup:
    """No truth is known here."""
    return html(
        "After {pulls} real answers the search has accepted <b>{size}</b> of the {} prompts. With "
        "so few pulls, another seed may choose otherwise.",
        len(result.tables["prompts"]),
        **result.metrics,
    )
