"""`relift.rollouts`: each question's sampled answers, and what each task's rewards can teach."""

from itertools import groupby
from typing import Literal

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import counted, fixed, percent
from backend.engines.relift.outputs import ReliftRolloutRow, RolloutsResult
from components.draw import charts
from components.draw.markup import html, join, titled

_Kind = Literal["all_right", "mixed", "all_wrong"]
_KINDS: dict[_Kind, tuple[str, str]] = {
    "all_right": ("All right: nothing to learn", charts.REFERENCE),
    "mixed": ("Mixed: RL learns", charts.BASELINE),
    "all_wrong": ("All wrong: to the buffer", charts.PAPER),
}


def _kind(rollouts: list[ReliftRolloutRow]) -> _Kind:
    right = sum(row["reward"] for row in rollouts)
    if not right:
        return "all_wrong"
    return "all_right" if right == len(rollouts) else "mixed"


def _question(rollouts: list[ReliftRolloutRow]) -> Markup:
    cells = join(
        html(
            '<span class="pp-{0}" title="{0}, advantage {1}">{2}</span>',
            "right" if row["reward"] else "wrong",
            fixed(row["advantage"], signed=True),
            row["answer"],
        )
        for row in rollouts
    )
    label, colour = _KINDS[_kind(rollouts)]
    _, _, consequence = label.partition(": ")
    return html(
        '<div><b title="The answer is {}">{}</b><p>{}</p><i style="border-color:{}">{}</i></div>',
        rollouts[0]["wanted"],
        rollouts[0]["question"],
        cells,
        colour,
        consequence,
    )


def questions(result: RolloutsResult) -> Markup:
    """List each question with its rollouts, and what ReLIFT does with it."""
    groups = groupby(result.tables["rollouts"], lambda row: row["question"])
    lines = join(_question(list(rollouts)) for _, rollouts in groups)
    return titled(
        html("Twelve questions, and the model's rollouts<small>Wrong ones are struck out.</small>"),
        html(
            '<div class="pp-tries" tabindex="0">{}</div><p class="pp-small">To add is to raise '
            "each digit by one, and to rotate is to move the first digit to the end.</p>",
            lines,
        ),
    )


def tasks(result: RolloutsResult) -> Figure:
    """Plot each task's shares of questions that are all right, mixed and all wrong."""
    rows = result.tables["tasks"]
    labels = [charts.label(row["task"]) for row in rows]
    bars = [
        charts.columns(name, colour, labels, [row[kind] for row in rows])
        for kind, (name, colour) in _KINDS.items()
    ]
    return charts.figure(
        "What the rollouts can teach",
        bars,
        380,
        barmode="stack",
        legend={"traceorder": "normal"},
        yaxis={"title": "share of questions", "tickformat": ".0%"},
    )


def say(result: RolloutsResult) -> Markup:
    """State the accuracy, and the share of questions from which RL learns nothing."""
    metrics = result.metrics
    sentence = html(
        "Over {}, <b>{}</b> of the rollouts are right.",
        counted(metrics["questions"], "question"),
        percent(metrics["accuracy"]),
    )
    if not metrics["all_wrong"]:
        return sentence + " Every question has a right rollout, so none goes to the buffer."
    hardest = max(result.tables["tasks"], key=lambda row: row["all_wrong"])
    return sentence + html(
        " On <b>{}</b> of the questions every rollout fails, most often in the task “{}”. Rewards "
        "teach nothing there, so ReLIFT sends them to the buffer.",
        percent(metrics["all_wrong"]),
        hardest["task"],
    )
