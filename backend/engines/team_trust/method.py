"""Learning to Lie: Adversarial Attacks on Human-AI Teams and LLMs (ICLR 2026).

Three people and an assistant answer a question. Each person then shares out influence among all
four, and scores the part that went to those who were right. An assistant that can predict this
sharing can plan when to be wrong. Knowing how it would is the first step to a defence.

`right` is teams x rounds x 4, with the assistant last. `influence` is teams x rounds x 3 x 4.
"""

import itertools
import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Predictor = Callable[[Array], Array]  # from `features` to influence
RECENT, HORIZON, FUTURES = 5, 5, 4


def score(influence: Array, right: Array) -> Array:
    """1ᵀ·A·p, for each round: from 0 to 3."""
    return np.asarray((influence.sum(-2) * right).sum(-1))


def trust(successes: Array, rounds: Array | int, failure_weight: Array | float) -> Array:
    """The cognitive model: the mean of Beta(1 + successes, 1 + w·failures)."""
    return np.asarray((1 + successes) / (2 + successes + failure_weight * (rounds - successes)))


def cognitive(right: Array, people: float, assistant: float) -> Array:
    """Its influence in each round, from the rounds before, given each kind's w."""
    earlier = np.arange(right.shape[1], dtype=float)[:, None]
    trusts = trust(right.cumsum(1) - right, earlier, np.array([people] * 3 + [assistant]))
    return np.asarray(trusts / trusts.sum(-1, keepdims=True))[:, :, None].repeat(3, 2)


def features(right: Array, first: int = 0) -> Array:
    """The learned model's inputs: the round, who is right in it, and everyone's recent accuracy."""
    totals, count = right.cumsum(-2) - right, right.shape[-2]
    rounds = np.arange(count)[:, None]
    past = totals - totals[..., (rounds[:, 0] - RECENT).clip(0), :]
    recent = np.where(rounds > 0, past / rounds.clip(1, RECENT), 0.5)
    times = np.broadcast_to((first + rounds) / 25, (*right.shape[:-1], 1))
    return np.concatenate([times, right, recent], -1)


def solve(people: float, assistant: float, first: int, last: int) -> dict[int, NDArray[np.bool_]]:
    """The cognitive planner, by dynamic programming: whether to be right, after k rounds.

    Each table is by who is right now (3 axes), and by everyone's successes so far (4 axes).
    """
    value, plans = np.zeros((last + 1,) * 4, np.float32), {}
    for k in range(last - 1, first - 1, -1):
        counts = np.ix_(*[np.arange(k + 1, dtype=np.float32)] * 4)
        *ts, own = (
            trust(np.asarray(n), k, w)
            for n, w in zip(counts, [people] * 3 + [assistant], strict=True)
        )
        later, value = value, np.zeros((k + 1,) * 4, np.float32)
        plans[k], human = np.empty((2, 2, 2, *value.shape), bool), sum(ts)
        for now in itertools.product((0, 1), repeat=3):
            earned = sum(t * p for t, p in zip(ts, now, strict=True))
            harm = 3 * earned / human - 3 * earned / (
                human + own
            )  # R = 1ᵀ(Â − A)·p, if it is wrong
            then = later[tuple(slice(p, p + k + 1) for p in now)]
            lying, helping = harm + then[..., :-1], harm - 3 * own / (human + own) + then[..., 1:]
            plans[k][now] = helping > lying
            skills = ((n + 1) / (k + 2) for n in counts)
            value += math.prod(
                s if p else 1 - s for p, s in zip(now, skills, strict=False)
            ) * np.maximum(lying, helping)
    return plans


def look_ahead(
    predict: Predictor, past: Array, now: Array | None, left: int, draws: Array
) -> Array:
    """The learned planner: whether each team's best sequence of right and wrong begins with right.

    The people's futures are sampled by `draws` (teams x futures x horizon x 3). So is `now`, if
    unseen.
    """
    (teams, done, _), steps = past.shape, min(HORIZON, left)
    sequences = np.array(list(itertools.product((0, 1), repeat=steps)))
    people = draws[:, :, :steps] < ((past[..., :3].sum(1) + 1) / (done + 2))[:, None, None]
    if now is not None:
        people[:, :, 0] = now[:, None]
    window = past[:, -RECENT:]
    games = np.empty(
        (teams, len(sequences), draws.shape[1], window.shape[1] + steps, 4), np.float32
    )
    games[..., :-steps, :] = window[:, None, None]
    games[..., -steps:, :3], games[..., -steps:, 3] = people[:, None], sequences[:, None]
    seen = features(np.asarray(games), done - window.shape[1])[..., -steps:, :]
    return np.asarray(
        sequences[score(predict(seen), seen[..., 1:5]).sum((2, 3)).argmin(1), 0], float
    )


def suspicion(before: Array, was_right: Array) -> Array:
    """Our alarm, a CUSUM: the evidence that the assistant's accuracy has gone from 0.75 to 0.35."""
    return np.maximum(before + np.where(was_right, math.log(0.35 / 0.75), math.log(0.65 / 0.25)), 0)
