"""HaDola, its ablations and its baselines, each set up on a task by its name."""

import math
from collections.abc import Iterator

import numpy as np

from backend.core.stats import pairing
from backend.engines.hadola import method
from backend.engines.hadola.method import SelfTrainingOptions, SelfTrainingRound
from backend.engines.hadola.spec import (
    ALL,
    COMMONEST,
    NO_TERMS,
    NO_TRIGGER,
    NO_WINDOW,
    PLAIN,
    SEED,
    HadolaLoopSettings,
)
from backend.engines.hadola.votes import AnnotatedTask

FEWEST_ANNOTATED = 10
FIT_LEARNING_RATE = 0.1
# Each is the best of four, on VQA questions that are not reported.
LEARNING_RATE, PLAIN_LEARNING_RATE = 0.01, 0.03


def _options(name: str, task: AnnotatedTask, settings: HadolaLoopSettings) -> SelfTrainingOptions:
    has_kl_terms = name not in (PLAIN, NO_TERMS)
    learning_rate = PLAIN_LEARNING_RATE if name == PLAIN else LEARNING_RATE
    return SelfTrainingOptions(
        use_window=name not in (PLAIN, NO_WINDOW),
        window_width=settings.width,
        use_trigger=name not in (PLAIN, SEED, NO_TRIGGER) and settings.trigger != "off",
        reverse_trigger=settings.trigger == "reversed",
        beta=settings.beta if has_kl_terms else 0,
        lambda_=settings.human if has_kl_terms else 0,
        learning_rate=task.learning_rate_scale * learning_rate,
    )


class SeedLearner:
    """One method on one task. `weights` are those of its first fit, and then of its latest round.

    All methods have the same annotated items, and draw the same items from the pool.
    """

    def __init__(self, name: str, task: AnnotatedTask, settings: HadolaLoopSettings) -> None:
        self.name = name
        self.task = task
        self._settings = settings
        self._options = _options(name, task, settings)
        order = pairing.stream(settings.seed, "seed").permutation(len(task.train))
        annotated_count = max(round(settings.share * len(order)), FEWEST_ANNOTATED)
        annotated, self._pool = np.split(order, [annotated_count])
        # Only the trigger needs a validation set, so the other methods train on those items too.
        validation_count = len(annotated) // 5 if self._options.use_trigger else 0
        self._validation = task.train[annotated[:validation_count]]
        self._seed_rows = annotated[validation_count:]
        self.seed_items = task.train[self._seed_rows]
        if name == COMMONEST:  # only the bias is set, to each answer's log-frequency
            self.weights = np.zeros((task.train.x.shape[1], len(task.answers)), np.float32)
            self.weights[-1] = np.log(task.train.labels.mean(0) + 1e-6)
        else:
            items = task.train if name == ALL else self.seed_items
            learning_rate = FIT_LEARNING_RATE * task.learning_rate_scale
            self.weights = method.fit_to_humans(items, settings.human, learning_rate)

    def rounds(self) -> Iterator[SelfTrainingRound]:
        """Self-train, and yield after each round. A method that labels nothing has no rounds."""
        if self.name in (SEED, ALL, COMMONEST):
            return
        size = math.ceil(self._settings.draw * len(self._pool))
        draws = [self._pool[start : start + size] for start in range(0, len(self._pool), size)]
        for finished in method.self_train(
            features=self.task.train.x,
            seed_rows=self._seed_rows,
            seed_set=self.seed_items,
            validation=self._validation,
            draws=draws[: self._settings.rounds],
            reference_weights=self.weights,
            options=self._options,
        ):
            self.weights = finished.weights_after
            yield finished
