"""The metrics and rows that describe a run. Only these look at the hidden votes of the pool."""

from collections.abc import Mapping, Sequence

import numpy as np

from backend.engines.hadola import method
from backend.engines.hadola.learners import SeedLearner
from backend.engines.hadola.linear_model import Array, one_hot, predict
from backend.engines.hadola.method import SelfTrainingRound
from backend.engines.hadola.outputs import (
    METRIC_NAMES,
    HadolaCalibrationRow,
    HadolaCurveRow,
    HadolaItemRow,
    HadolaMethodMetrics,
    HadolaOpinionRow,
    HadolaRoundRow,
    HadolaRunMetrics,
    HadolaTestScores,
)
from backend.engines.hadola.spec import TIERS
from backend.engines.hadola.votes import AnnotatedTask

CALIBRATION_BINS, MOST_ANSWERS_SHOWN = 6, 10


def item_scores(task: AnnotatedTask, weights: Array) -> Array:
    """Each test item's HU-accuracy, and its KL from the annotators: (items, 2)."""
    predicted = predict(task.test.x, weights)
    accuracy = (one_hot(predicted) * task.test.hu_accuracy).sum(1)
    return np.column_stack([accuracy, method.kl(task.test.human_distribution, predicted)])


def evaluate(task: AnnotatedTask, weights: Array) -> HadolaTestScores:
    """Measure a model's HU-accuracy on the test set, and its KL from the annotators."""
    accuracy, kl = item_scores(task, weights).mean(0, dtype=np.float64).tolist()
    return {"accuracy": accuracy, "kl": kl}


def train_with_curve(learner: SeedLearner) -> tuple[list[HadolaCurveRow], list[SelfTrainingRound]]:
    """Run every round, and test the model before the first and after each."""

    def point(number: int) -> HadolaCurveRow:
        return {"method": learner.name, "round": number, **evaluate(learner.task, learner.weights)}

    curve, rounds = [point(0)], []
    for number, finished in enumerate(learner.rounds(), 1):
        rounds.append(finished)
        curve.append(point(number))
    return curve, rounds


def method_metrics(by_method: Mapping[str, HadolaTestScores]) -> HadolaMethodMetrics:
    """Name each method's two scores as metrics."""
    metrics: HadolaMethodMetrics = {}
    for name, scores in by_method.items():
        accuracy_metric, kl_metric = METRIC_NAMES[name]
        metrics[accuracy_metric] = scores["accuracy"]
        metrics[kl_metric] = scores["kl"]
    return metrics


def run_metrics(
    curve: Sequence[HadolaCurveRow], funnel: Sequence[HadolaRoundRow]
) -> HadolaRunMetrics:
    """Give each method's last scores, and what HaDola's gates did over all rounds."""
    drawn = sum(row["drawn"] for row in funnel)
    kept_right = sum(row["kept_right"] for row in funnel)
    kept = kept_right + sum(row["kept_wrong"] for row in funnel)
    dropped_right = sum(row["dropped_right"] for row in funnel)
    return {
        **method_metrics({row["method"]: row for row in curve}),
        "kept": kept / drawn,
        "kept_right": kept_right / kept if kept else None,
        "dropped_right": dropped_right / (drawn - kept) if kept < drawn else None,
    }


def funnel_rows(task: AnnotatedTask, rounds: Sequence[SelfTrainingRound]) -> list[HadolaRoundRow]:
    """Count what became of each round's items."""
    rows = []
    for number, finished in enumerate(rounds, 1):
        kept, in_window = finished.kept, finished.in_window
        right = task.train.counts[finished.drawn].argmax(1) == finished.labels
        kept_tiers = task.train.tier[finished.drawn][kept]
        rows.append(
            HadolaRoundRow(
                round=number,
                drawn=len(finished.drawn),
                outside=int((~in_window).sum()),
                triggered=int((in_window & ~kept).sum()),
                kept_wrong=int((kept & ~right).sum()),
                kept_right=int((kept & right).sum()),
                dropped_right=int((~kept & right).sum()),
                kept_low=int((kept_tiers == method.LOW).sum()),
                kept_medium=int((kept_tiers == method.MEDIUM).sum()),
                kept_high=int((kept_tiers == method.HIGH).sum()),
            )
        )
    return rows


def calibration_rows(
    task: AnnotatedTask, models: Mapping[str, Array]
) -> list[HadolaCalibrationRow]:
    """Bin the test items by each model's confidence, with the weight of its answers in H."""
    rows = []
    for name, weights in models.items():
        predicted = predict(task.test.x, weights)
        confidence = predicted.max(1)
        human_weight = task.test.human_distribution[np.arange(len(predicted)), predicted.argmax(1)]
        order = np.argsort(confidence, kind="stable")
        rows += [
            HadolaCalibrationRow(
                method=name,
                model=float(confidence[items].mean()),
                people=float(human_weight[items].mean()),
            )
            for items in np.array_split(order, min(CALIBRATION_BINS, len(order)))
        ]
    return rows


def opinion_rows(task: AnnotatedTask, distributions: Mapping[str, Array]) -> list[HadolaOpinionRow]:
    """List several distributions for one item, over the answers that they weigh most in sum."""
    total = np.sum(list(distributions.values()), 0)
    shown = np.sort(np.argsort(-total, kind="stable")[:MOST_ANSWERS_SHOWN]).tolist()
    return [
        HadolaOpinionRow(method=name, answer=task.answers[i], share=float(distribution[i]))
        for name, distribution in distributions.items()
        for i in shown
    ]


def disputed_item(
    task: AnnotatedTask, models: Mapping[str, Array], rank: int
) -> tuple[HadolaItemRow, list[HadolaOpinionRow]]:
    """Describe a test item, and who answers what. Rank 1 is the item with the smallest majority."""
    by_majority = np.argsort(task.test.counts.max(1), kind="stable")
    row = by_majority[min(rank, len(task.test)) - 1]
    item = task.describe(row)
    item["tier"] = TIERS[task.test.tier[row]]
    distributions = {"Annotators": task.test.human_distribution[row]}
    for name, weights in models.items():
        distributions[name] = predict(task.test.x[[row]], weights)[0]
    return item, opinion_rows(task, distributions)
