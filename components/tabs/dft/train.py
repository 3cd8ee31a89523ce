"""`dft.train`: accuracy during training, and a histogram of the training tokens' probabilities."""

from typing import Literal

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import percent
from backend.engines.dft.outputs import TrainResult
from components.draw import charts
from components.draw.markup import html
from components.tabs.dft.colours import COLOURS
from components.tabs.dft.scores import SHORT_ANSWER_SETS, label


def _measure(result: TrainResult) -> Literal["answer_sampled", "token_top"]:
    """Judge short answers whole, and long ones by token: those are never sampled word for word."""
    short = result.tables["scores"][0]["set"] in SHORT_ANSWER_SETS
    return "answer_sampled" if short else "token_top"


def accuracy(result: TrainResult) -> Figure:
    """Plot each method's accuracy on each test set, starting from the untrained model's."""
    curve, measure = result.tables["curve"], _measure(result)
    traces = []
    for i, test_set in enumerate(dict.fromkeys(row["set"] for row in curve)):
        for name in ("SFT", "DFT"):
            rows = [r for r in curve if r["set"] == test_set and r["method"] in (name, "Untrained")]
            line = charts.line(
                label(name, test_set),
                COLOURS[name],
                [row["step"] for row in rows],
                [row[measure] for row in rows],
                dash="dot" if i else "solid",
                dots=True,
            )
            traces.append(line)
    whole = measure == "answer_sampled"
    return charts.figure(
        "Accuracy as they train",
        traces,
        300,
        xaxis=charts.steps_axis(result.settings["steps"]),
        yaxis={
            "title": "sampled answers that are right" if whole else "held-out token accuracy",
            "tickformat": ".0%",
        },
    )


def histogram(result: TrainResult) -> Figure:
    """Plot each method's latest histogram of token probabilities."""
    rows = result.tables["histograms"]
    bars = []
    for name, colour in COLOURS.items():
        # A later step's share replaces an earlier one's in the same bin.
        if shares := {row["low"]: row["share"] for row in rows if row["method"] == name}:
            middles = [low + 0.05 for low in shares]
            bars.append(charts.columns(name, colour, middles, list(shares.values())))
    return charts.figure(
        "Probabilities of the training tokens",
        bars,
        300,
        xaxis={"title": "probability of a training token", "range": [0, 1]},
        yaxis={"title": "share of tokens", "tickformat": ".0%"},
    )


def say(result: TrainResult) -> Markup:
    """Compare SFT's and DFT's accuracy on each test set."""
    scores, measure = result.tables["scores"], _measure(result)
    accuracies = {(row["method"], row["set"]): row[measure] for row in scores}
    sentence = html(
        "Untrained, the model gives the held-out answers' tokens a mean probability of {}.",
        percent(scores[0]["token_sampled"]),
    )
    whole = measure == "answer_sampled"
    test_sets = SHORT_ANSWER_SETS if whole else {scores[0]["set"]: "held-out tokens"}
    for test_set, name in test_sets.items():
        if ("DFT", test_set) in accuracies:
            sentence += html(
                " On {}, SFT's {} are right <b>{}</b> of the time and DFT's <b>{}</b>.",
                name,
                "samples" if whole else "top guesses",
                percent(accuracies["SFT", test_set]),
                percent(accuracies["DFT", test_set]),
            )
    return sentence
