"""`polyshap.text`: a sentence's verdict, shared out among its words."""

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import fixed, percent
from backend.engines.polyshap.outputs import TextResult
from components.draw import charts
from components.draw.markup import html, join, scale_key, tint, titled
from components.tabs.polyshap import explanations

MAX_WORDS = 14  # in the heat map


def word_shares(result: TextResult) -> Markup:
    """Show each word, tinted by its Shapley value."""
    words = result.tables["attributions"]
    largest = max(abs(word["value"]) for word in words) or 1
    chips = join(
        html(
            '<span style="background:{}">{}<small>{}</small></span>',
            tint(charts.GOOD if word["value"] > 0 else charts.BAD, abs(word["value"]) / largest),
            word["word"],
            fixed(word["value"], signed=True),
        )
        for word in words
    )
    key = scale_key("negative", "positive", tint(charts.BAD, 1), charts.CLEAR, tint(charts.GOOD, 1))
    total = html(
        '<p class="pp-label">With no word, the log-odds of a positive review are {}. The '
        "words' shares take them to {}.</p>",
        fixed(result.metrics["base_value"], signed=True),
        fixed(result.metrics["prediction"], signed=True),
    )
    body = html('<div class="pp-words" tabindex="0">{}</div>{}{}', chips, key, total)
    return titled("Each word's Shapley value", body)


def word_interactions(result: TextResult) -> Figure:
    """Plot the interactions among the words that matter most, in the order of the sentence."""
    ranked = sorted(result.tables["attributions"], key=lambda word: -abs(word["value"]))
    names = dict(sorted((word["position"], word["word"]) for word in ranked[:MAX_WORDS]))
    largest = abs(ranked[0]["value"])
    return explanations.heat_map(result, "Interactions between words", names, largest, 330)


def say(result: TextResult) -> Markup:
    """State the verdict, its most influential word and its strongest interaction."""
    chance = result.metrics["probability"]
    top = max(result.tables["attributions"], key=lambda word: abs(word["value"]))
    sentence = html(
        "The model is {} sure that this is {}. From {}, <b>“{}”</b> pushes hardest ({}).",
        percent(max(chance, 1 - chance), 1),
        "positive" if chance > 0.5 else "negative",
        explanations.sample_size(result),
        top["word"],
        fixed(top["value"], signed=True),
    )
    for pair in result.tables["interactions"][:1]:
        sentence += html(
            " <b>“{}” with “{}”</b> is worth {} {} than the two apart.",
            pair["first"],
            pair["second"],
            fixed(abs(pair["value"])),
            "more" if pair["value"] > 0 else "less",
        )
    return sentence
