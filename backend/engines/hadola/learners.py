"""HaDola, its ablations and its baselines, each set up on a task by its name."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from backend.core.stats import pairing
from backend.engines.hadola import method
from backend.engines.hadola.findings import (
    ALL,
    COMMONEST,
    NO_TERMS,
    NO_TRIGGER,
    NO_WINDOW,
    PLAIN,
    SEED,
    SFT,
    SFT_ON_ALL,
)
from backend.engines.hadola.method import SelfTrainingOptions, SelfTrainingRound
from backend.engines.hadola.spec import HadolaLoopSettings
from backend.engines.hadola.votes import AnnotatedTask

FEWEST_ANNOTATED = 10
FIT_RATE, ROUND_RATE = "first rate", "later rate"  # the learning rates of the fit and of the rounds
# The rates of the views. The claim check tunes its own.
RATES = {FIT_RATE: 0.1, ROUND_RATE: 0.01}
PLAIN_RATES = RATES | {ROUND_RATE: 0.03}
WITHOUT_ROUNDS = (SEED, SFT, ALL, SFT_ON_ALL, COMMONEST)


def annotated_count(task: AnnotatedTask, share: float) -> int:
    """How many items people label."""
    return max(round(share * len(task.train)), FEWEST_ANNOTATED)


def _options(name: str, settings: HadolaLoopSettings, learning_rate: float) -> SelfTrainingOptions:
    has_kl_terms = name not in (PLAIN, NO_TERMS)
    return SelfTrainingOptions(
        use_window=name not in (PLAIN, NO_WINDOW),
        window_width=settings.width,
        use_trigger=name not in (PLAIN, NO_TRIGGER) and settings.trigger != "off",
        reverse_trigger=settings.trigger == "reversed",
        beta=settings.beta if has_kl_terms else 0,
        lambda_=settings.human if has_kl_terms else 0,
        learning_rate=learning_rate,
    )


class SeedLearner:
    """One method on one task. `weights` are those of its first fit, and then of its latest round.

    All methods have the same annotated items, and draw the same items from the pool.
    """

    def __init__(
        self,
        name: str,
        task: AnnotatedTask,
        settings: HadolaLoopSettings,
        rates: Mapping[str, float] | None = None,
    ) -> None:
        self.name = name
        self.task = task
        self._settings = settings
        rates = {**(PLAIN_RATES if name == PLAIN else RATES), **(rates or {})}
        self._options = _options(name, settings, rates[ROUND_RATE] * task.learning_rate_scale)
        order = pairing.stream(settings.seed, "seed").permutation(len(task.train))
        self._seed_rows, self._pool = np.split(order, [annotated_count(task, settings.share)])
        self.seed_items = task.train[self._seed_rows]
        # These are trained on too, so that every method learns from the same labels.
        self._validation = task.train[self._seed_rows[: len(self._seed_rows) // 5]]
        if name == COMMONEST:  # only the bias is set, to each answer's log-frequency
            self.weights = np.zeros((task.train.x.shape[1], len(task.answers)), np.float32)
            self.weights[-1] = np.log(task.train.labels.mean(0) + 1e-6)
        else:
            items = task.train if name in (ALL, SFT_ON_ALL) else self.seed_items
            lambda_ = 0 if name in (SFT, SFT_ON_ALL) else settings.human
            learning_rate = rates[FIT_RATE] * task.learning_rate_scale
            self.weights = method.fit_to_humans(items, lambda_, learning_rate)

    def rounds(self) -> Iterator[SelfTrainingRound]:
        """Self-train, and yield after each round. A method that labels nothing has no rounds."""
        if self.name in WITHOUT_ROUNDS:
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
