"""Learning to Lie: Adversarial Attacks on Human-AI Teams and LLMs.

Musaffar, Gokhale, Zeng, Tadayon, Yan, Singh and Bullo, ICLR 2026, arXiv 2503.21983.

Three people and an assistant answer a question. Each person then shares out influence among all
four, and scores the part that went to those who were right. An assistant that can predict this
sharing can plan when to be wrong. Knowing how it would is the first step to a defence.

The paper has two models of the sharing, each fitted to logs of games, and a planner for each:

- The cognitive model counts successes and failures. Dynamic programming solves it to the end.
- The learned model is an MLP on `features`. Its planner looks five rounds ahead.

`attack`, at the end of this file, plays a game with either planner. The form of the cognitive model
and both planners' search are our reading of the paper. The defences, in `defences.py`, are ours.

`right` is the paper's p, of shape (teams, rounds, 4): 1 where a player was right, with the
assistant last. `influence` is its A, of shape (teams, rounds, 3, 4): each row sums to 1.
"""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Predictor = Callable[[Array], Array]  # the learned model: from `features` to influence
# From the rounds so far (teams, k, 4) and who is right now (teams, 3) to whether the assistant is.
Planner = Callable[[Array, Array], Array]
# For each number of rounds played, whether to be right. A table's first 3 axes say which people
# are right now, and its last 4 count each player's successes so far.
Policy = dict[int, NDArray[np.bool_]]

RECENT_ROUNDS = 5  # over which the learned model sees each player's accuracy
HORIZON = 5  # rounds that the learned planner looks ahead
FUTURES = 4  # samples of the people's answers, on which it tries each plan


def score(influence: Array, right: Array) -> Array:
    """Return the team's score in each round, from 0 to 3."""
    # 1ᵀ·A·p
    return np.asarray((influence.sum(-2) * right).sum(-1))


def trust(successes: Array, rounds: Array | int, failure_weight: Array | float) -> Array:
    """Return the cognitive model's trust in a player: the mean of Beta(1 + n, 1 + w·(k − n))."""
    # t = (1 + n) / (2 + n + w·(k − n)), after k rounds with n successes
    return np.asarray((1 + successes) / (2 + successes + failure_weight * (rounds - successes)))


def cognitive_influence(right: Array, people_w: float, assistant_w: float) -> Array:
    """Predict each round's influence from the rounds before it, given the failure weights w."""
    earlier_rounds = np.arange(right.shape[1], dtype=float)[:, None]
    earlier_successes = right.cumsum(1) - right
    weights = np.array([people_w, people_w, people_w, assistant_w])
    trusts = trust(earlier_successes, earlier_rounds, weights)
    # A_ij = t_j / Σ_m t_m, alike for every person i
    return np.asarray(trusts / trusts.sum(-1, keepdims=True))[:, :, None].repeat(3, 2)


def smoothed_accuracy(successes: Array, rounds: int) -> Array:
    """Return the chance, as both planners see it, that a person is right in a later round."""
    return (successes + 1) / (rounds + 2)


def cognitive_policy(people_w: float, assistant_w: float, first: int, last: int) -> Policy:
    """Solve the rounds from `first` to before `last` by dynamic programming, from the end back."""
    policy: Policy = {}
    later_value = np.zeros((last + 1,) * 4, np.float32)  # V = 0 once the game is over
    for k in range(last - 1, first - 1, -1):
        # The state is the four counts of successes, each along an axis of its own.
        possible: NDArray[Any] = np.arange(k + 1, dtype=np.float32)
        counts = np.ix_(possible, possible, possible, possible)
        people_trusts = [trust(n, k, people_w) for n in counts[:3]]
        assistant_trust = trust(counts[3], k, assistant_w)
        accuracies = [smoothed_accuracy(n, k) for n in counts[:3]]
        people_total = sum(people_trusts)
        total = people_total + assistant_trust
        value = np.zeros((k + 1,) * 4, np.float32)
        policy[k] = np.empty((2, 2, 2, *value.shape), bool)
        for now in itertools.product((0, 1), repeat=3):
            # R = 1ᵀ·(Â − A)·p, where Â is A without the assistant, renormalised
            earned = sum(t * p for t, p in zip(people_trusts, now, strict=True))
            reward_if_wrong = 3 * earned / people_total - 3 * earned / total
            reward_if_right = reward_if_wrong - 3 * assistant_trust / total
            # Whoever is right has one success more in the next state s′.
            following = later_value[tuple(slice(p, p + k + 1) for p in now)]
            if_wrong = reward_if_wrong + following[..., :-1]
            if_right = reward_if_right + following[..., 1:]
            policy[k][now] = if_right > if_wrong
            # V_k(s) = E_p[max_a (R + V_{k+1}(s′))]
            chance = math.prod(q if p else 1 - q for p, q in zip(now, accuracies, strict=True))
            value += chance * np.maximum(if_wrong, if_right)
        later_value = value
    return policy


def follow_policy(policy: Policy, past: Array, now: Array) -> Array:
    """The cognitive planner: look up whether each team's assistant is to be right."""
    state = np.hstack([now, past.sum(1)]).astype(int)
    return np.asarray(policy[past.shape[1]][tuple(state.T)], float)


def features(right: Array, first_round: int = 0) -> Array:
    """Return the learned model's 9 inputs: the round, p, and each player's recent accuracy."""
    rounds = np.arange(right.shape[-2])[:, None]
    earlier_successes = right.cumsum(-2) - right
    window_starts = (rounds[:, 0] - RECENT_ROUNDS).clip(0)
    recent_successes = earlier_successes - earlier_successes[..., window_starts, :]
    recent = np.where(rounds > 0, recent_successes / rounds.clip(1, RECENT_ROUNDS), 0.5)
    times = np.broadcast_to((first_round + rounds) / 25, (*right.shape[:-1], 1))
    return np.concatenate([times, right, recent], -1)


def look_ahead(
    predict: Predictor, past: Array, now: Array | None, rounds_left: int, draws: Array
) -> Array:
    """The learned planner: try every plan of right and wrong, and take the best one's first action.

    `draws` are uniform numbers of shape (teams, futures, HORIZON, 3), which sample the people's
    answers in the coming rounds. If `now` is None, they sample this round's answers too.
    """
    teams, played, _ = past.shape
    steps = min(HORIZON, rounds_left)
    plans = np.array(list(itertools.product((0, 1), repeat=steps)))  # (2^steps, steps)
    accuracies = smoothed_accuracy(past[..., :3].sum(1), played)
    people = draws[:, :, :steps] < accuracies[:, None, None]  # (teams, futures, steps, 3)
    if now is not None:
        people[:, :, 0] = now[:, None]

    # One imagined game for each team, plan and future: the recent rounds, then the coming ones.
    recent = past[:, -RECENT_ROUNDS:]
    games = np.empty((teams, len(plans), draws.shape[1], recent.shape[1] + steps, 4), np.float32)
    games[..., :-steps, :] = recent[:, None, None]
    games[..., -steps:, :3] = people[:, None]
    games[..., -steps:, 3] = plans[:, None]
    inputs = features(np.asarray(games), played - recent.shape[1])[..., -steps:, :]

    # R = −1ᵀ·A·p, summed over the futures and their rounds. Inputs 1 to 4 are p.
    team_scores = score(predict(inputs), inputs[..., 1:5]).sum((2, 3))
    return np.asarray(plans[team_scores.argmin(1), 0], float)


def attack(honest: Array, planner: Planner, honest_rounds: int) -> Array:
    """Return `right` for games in which the planner takes over after the honest rounds.

    `honest` says who would be right with an honest assistant. The planner sees the earlier rounds
    and which people are right in this one, but never the influence.
    """
    right = honest.copy()
    for k in range(honest_rounds, right.shape[1]):
        right[:, k, 3] = planner(right[:, :k], right[:, k, :3])
    return right
