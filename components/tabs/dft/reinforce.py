"""`dft.reinforce`: accuracy during training, on a model's own answers and with RL afterwards."""

from collections.abc import Sequence
from typing import Any

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import percent
from backend.engines.dft.outputs import DftStageRow, ReinforceResult
from components.draw import charts
from components.draw.markup import html
from components.tabs.dft.colours import DIGIT_COLOURS

HEIGHT = 320


def _curves(title: str, rows: Sequence[DftStageRow], steps: int, **layout: Any) -> Figure:
    if not rows:
        return charts.awaited(title, HEIGHT)
    lines = charts.method_lines(rows, DIGIT_COLOURS, lambda r: (r["step"], r["sampled"]), dots=True)
    greedy = [rows[0]["greedy"]] * 2
    lines.append(charts.line("Untrained, greedy", charts.REFERENCE, [0, steps], greedy, "dot"))
    yaxis = {"title": "sampled answers that are right", "tickformat": ".0%"}
    return charts.figure(
        title, lines, HEIGHT, xaxis=charts.steps_axis(steps, "update"), yaxis=yaxis, **layout
    )


def own_answers(result: ReinforceResult) -> Figure:
    """Plot DFT and SFT on the starting model's right answers, beside RL."""
    return _curves("With no teacher", result.tables["own_answers"], result.settings["updates"])


def later_rl(result: ReinforceResult) -> Figure:
    """Plot both methods through fine-tuning and then RL, with a line where RL starts."""
    steps = result.settings["updates"]
    start = {
        "text": "RL starts",
        "x": steps,
        "y": 0,
        "yref": "paper",
        "xanchor": "left",
        "showarrow": False,
    }
    return _curves(
        "A teacher first, then RL",
        result.tables["later_rl"],
        2 * steps,
        shapes=[charts.rule("x", steps)],
        annotations=[start],
    )


def say(result: ReinforceResult) -> Markup:
    """Give each method's latest accuracy."""
    metrics = result.metrics
    sentence = html(
        "Untrained, {} of the sampled answers are right.", percent(metrics["untrained"])
    )
    if "rl" in metrics:
        sentence += html(
            " With no teacher, DFT reaches <b>{}</b>, SFT {} and RL <b>{}</b>.",
            *(percent(metrics["own_dft"]), percent(metrics["own_sft"]), percent(metrics["rl"])),
        )
    if "sft_then_rl" in metrics:
        sentence += html(
            " With one, DFT then RL reaches <b>{}</b>, and SFT then RL <b>{}</b>.",
            *(percent(metrics["dft_then_rl"]), percent(metrics["sft_then_rl"])),
        )
    return sentence
