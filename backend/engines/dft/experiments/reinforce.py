"""`dft.reinforce`: DFT on a model's own right answers, and as the start of RL."""

import math
from typing import Literal

from backend.core.contract.results import Outcome, Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.models import digit_tasks
from backend.core.stats.grid_search import GridSearch
from backend.engines.dft import evaluation, findings
from backend.engines.dft.outputs import (
    DftAccuracies,
    DftReinforceMetrics,
    DftReinforceTables,
    DftStageRow,
    ReinforceOutcome,
)
from backend.engines.dft.reinforcement import DigitTraining
from backend.engines.dft.spec import TUNINGS, DftReinforceSettings

EVALUATIONS = 6  # in each stage
_MetricName = Literal["own_dft", "own_sft", "rl", "dft_then_rl", "sft_then_rl"]
_OWN_ANSWERS: dict[str, _MetricName] = {
    findings.OFFLINE_DFT: "own_dft",
    findings.OFFLINE_SFT: "own_sft",
    findings.RL: "rl",
}
_LATER_RL: dict[str, _MetricName] = {
    findings.DFT_THEN_RL: "dft_then_rl",
    findings.SFT_THEN_RL: "sft_then_rl",
}


def run(settings: DftReinforceSettings, upload: Upload | None) -> Steps[ReinforceOutcome]:
    """Train the five methods in turn, each at the rates that were best for it in tuning."""
    steps = settings.updates
    training = DigitTraining(settings.seed, steps, settings.unseen, settings.power, settings.floor)
    held_out, every = training.held_out(), math.ceil(steps / EVALUATIONS)
    start = evaluation.accuracies(evaluation.measures(digit_tasks.load(), held_out))
    metrics = DftReinforceMetrics(untrained=start["answer_sampled"])
    tables = DftReinforceTables(own_answers=[], later_rl=[])

    def outcome() -> ReinforceOutcome:
        return Outcome(metrics=metrics, tables=tables, data=[digit_tasks.SOURCE])

    done, total = 0, steps * (len(_OWN_ANSWERS) + 2 * len(_LATER_RL))
    for finding, names, rows in (
        (findings.OFFLINE, _OWN_ANSWERS, tables["own_answers"]),
        (findings.LATER_RL, _LATER_RL, tables["later_rl"]),
    ):
        tuning = GridSearch.read(TUNINGS[finding])
        for name, metric in names.items():
            model = digit_tasks.load()
            rows.append(_row(name, 0, start))
            for step, _ in enumerate(training.train(name, model, tuning.options(name)), 1):
                if evaluated := step % steps % every == 0:
                    found = evaluation.accuracies(evaluation.measures(model, held_out))
                    rows.append(_row(name, step, found))
                    metrics[metric] = rows[-1]["sampled"]
                done += 1
                yield Progress(
                    message=f"Training {name}",
                    fraction=done / total,
                    partial=outcome() if evaluated else None,
                )
    return outcome()


def _row(name: str, step: int, found: DftAccuracies) -> DftStageRow:
    return DftStageRow(
        method=name, step=step, sampled=found["answer_sampled"], greedy=found["answer_top"]
    )
