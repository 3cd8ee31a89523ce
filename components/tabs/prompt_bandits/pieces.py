"""What several of the tab's views draw: the states' colours, a table of quality, a download."""

from typing import NamedTuple

from markupsafe import Markup

from backend.core.contract.numerals import fixed, number, percent
from components.draw import charts
from components.draw.markup import figures, html, tint, titled

STATE_COLOURS = {
    "active": charts.PAPER,
    "accepted": charts.GOOD,
    "rejected": tint(charts.REFERENCE, 0.6),
}


class SearchQualityLine(NamedTuple):
    """A line of `quality_table`. `value` is the share of the hypervolume, or else the reward."""

    name: str
    value: float
    precision: float
    recall: float
    size: float
    pulls: float


def written(value: float, pareto: bool) -> str:
    """Write a share of the hypervolume, or else a reward, which is in the units of the scores."""
    return percent(value, 1) if pareto else number(value)


def _mean_count(count: float) -> str:
    return fixed(count, 1).removesuffix(".0")


def quality_table(
    lines: list[SearchQualityLine], pareto: bool, title: str = "How good the answer is"
) -> Markup:
    """Tabulate how good each search's answer is."""
    cells = [
        [
            line.name,
            written(line.value, pareto),
            percent(line.precision),
            percent(line.recall),
            _mean_count(line.size),
            _mean_count(line.pulls),
        ]
        for line in lines
    ]
    heads = ["Hypervolume" if pareto else "Reward", "Precision", "Recall", "Prompts", "Pulls"]
    note = html(
        '<p class="pp-small">Precision is the share of the answer that is right, and recall the '
        "share of the right prompts that it holds.</p>"
    )
    return titled(title, figures(heads, cells) + note)


def download_button(prompts: list[str]) -> Markup:
    """Offer some prompts as a text file."""
    button = (
        '<button class="pp-action" data-save="prompts.txt" data-text="{}">Download them</button>'
    )
    return html(button, "\n".join(prompts) + "\n")
