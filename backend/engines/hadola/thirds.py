"""Plain fine-tuning on equally many items of which people were sure, less sure and least sure."""

import numpy as np

from backend.core.stats import pairing
from backend.engines.hadola import method
from backend.engines.hadola.findings import THIRDS, THIRDS_BY_ANSWER
from backend.engines.hadola.learners import annotated_count
from backend.engines.hadola.linear_model import Array
from backend.engines.hadola.method import AnnotatedItems, Indices
from backend.engines.hadola.votes import AnnotatedTask


def split(items: AnnotatedItems, size: int, seed: int, by_answer: bool) -> list[Indices]:
    """Draw three times `size` items, and split them by HUD, the surest first.

    People are surer of some answers than of others. Ranked `by_answer`, an item competes only with
    those of its own majority answer, so that every third has about the same answers.
    """
    rng = pairing.stream(seed, "thirds")
    drawn = rng.permutation(len(items))[: 3 * min(size, len(items) // 3)]
    ranked = drawn[np.argsort(-items.hud[drawn].round(6), kind="stable")]
    if by_answer:
        answers, places = items.counts[ranked].argmax(1), np.empty(len(ranked))
        for answer in np.unique(answers):
            count = int((answers == answer).sum())
            places[answers == answer] = (np.arange(count) + rng.random()) / count
        ranked = ranked[np.argsort(places)]
    return np.split(ranked, 3)


def fit(name: str, task: AnnotatedTask, share: float, seed: int, learning_rate: float) -> Array:
    """Train on the majority answers of the third of that name, which is as large as the seed."""
    by_answer = name in THIRDS_BY_ANSWER
    rows = split(task.train, annotated_count(task, share), seed, by_answer)
    items = task.train[rows[(THIRDS_BY_ANSWER if by_answer else THIRDS).index(name)]]
    return method.fit_to_humans(items, 0, learning_rate * task.learning_rate_scale)
