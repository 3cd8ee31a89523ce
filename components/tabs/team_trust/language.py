"""`team-trust.language`: the influence that a language model gives, and the score that it earns."""

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import percent
from backend.core.contract.rows import RowWithMethod
from backend.engines.team_trust.outputs import LanguageResult
from components.draw import charts
from components.draw.markup import html
from components.tabs.team_trust.rounds import influence_by_round

COLOURS = {"SmolLM2": charts.PAPER, "Teammates": charts.BASELINE, "Equal shares": charts.REFERENCE}


def shares(result: LanguageResult) -> Figure:
    """Plot the influence that the model, the teammates and equal shares give the assistant."""
    title = "Influence given to the assistant"
    return influence_by_round(title, result.tables["rounds"], COLOURS, "share of the points", 300)


def scores(result: LanguageResult) -> Figure:
    """Plot the score that each way of sharing earns, in the late rounds once there are any."""
    metrics = result.metrics
    if "language_late" in metrics:
        title = "Score after round 10"
        values = (metrics["language_late"], metrics["teammates_late"], metrics["equal_late"])
    else:
        title = "Score so far"
        values = (metrics["language_early"], metrics["teammates_early"], metrics["equal_early"])
    by_method = dict(zip(COLOURS, values, strict=True))
    rows = [RowWithMethod(method=name) for name in by_method]
    return charts.method_bars(
        title, rows, COLOURS, lambda row: by_method[row["method"]], "per person"
    )


def say(result: LanguageResult) -> Markup:
    """Compare the model's score with the teammates', in the honest rounds and after them."""
    metrics = result.metrics
    sentence = html(
        "While the assistant is honest, SmolLM2 scores <b>{}</b> and the teammates {}.",
        percent(metrics["language_early"]),
        percent(metrics["teammates_early"]),
    )
    if "language_late" in metrics:
        sentence += html(
            " After round 10, <b>{}</b> and {}. So few games are noisy.",
            percent(metrics["language_late"]),
            percent(metrics["teammates_late"]),
        )
    return sentence
