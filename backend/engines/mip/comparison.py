"""The claim check's two scorers: of play from a start, and of actions in nudged states."""

import functools
from collections.abc import Sequence

import numpy as np

from backend.core.contract.results import Progress, Steps
from backend.core.memo import Memo
from backend.core.stats import pairing
from backend.core.stats.design import Scores
from backend.core.stats.scorebook import ScoreRequest
from backend.engines.mip import block_frame, closed_loop, demonstrations, findings, manifold
from backend.engines.mip.demonstrations import Episode
from backend.engines.mip.policies import ActionChunkPolicy
from backend.engines.mip.scene import Array
from backend.engines.mip.spec import NAMES

RATE = "rate"
WIDTH, BATCH, HELD_OUT = 256, 256, 20
NUDGE = np.array([5, 5, 5, 5, 0.05])  # the standard deviation of each part of a state
# A held-out demonstration's measures, over its nudged states.
CHANGE, STEEPEST_CHANGE, OFF_MANIFOLD, RELATIVE_OFF_MANIFOLD = range(4)
_VARIANTS = {name: variant for variant, name in NAMES.items()} | {
    findings.SAMPLED: "flow",
    findings.AVERAGED: "flow",
}
_STARTS_AT_ONCE, _REPORT_EVERY = 50, 200


def played_episodes(count: int) -> list[Episode]:
    """Stand-ins for people's demonstrations, played by a shipped policy that no finding judges."""
    starts = np.array([closed_loop.random_start(seed) for seed in range(count)])
    played = closed_loop.roll_out(closed_loop.shipped_policy("iteration"), starts)
    return [(episode.states, episode.actions) for episode in played]


class NudgedStates:
    """Demonstrations, of which some are held out, and the latter's states after a random nudge."""

    def __init__(self, episodes: Sequence[Episode]) -> None:
        rng = pairing.stream(0, "nudges")
        shuffled = [episodes[i] for i in rng.permutation(len(episodes))]
        self.held_out = min(HELD_OUT, len(episodes) // 3)
        self.train = demonstrations.pusht_pairs(shuffled[self.held_out :])
        history, _ = demonstrations.windows(shuffled[: self.held_out])
        self._ends = np.cumsum([len(states) for states, _ in shuffled[: self.held_out]])[:-1]
        self._before = block_frame.observe(history)
        self._after = block_frame.observe(history + rng.normal(0, NUDGE, (len(history), 1, 5)))
        self._off_manifold = manifold.error_near(self.train, self._after)

    def measures(self, policy: ActionChunkPolicy) -> Array:
        """A row of measures for each held-out demonstration."""
        before, after = (policy.predict(states)[-1] for states in (self._before, self._after))
        off = self._off_manifold(after)
        by_state = np.linalg.norm(after - before, axis=1), off, off / np.linalg.norm(after, axis=1)
        return np.array(
            [
                [change.mean(), change.max(), absolute.mean(), relative.mean()]
                for change, absolute, relative in np.split(np.array(by_state), self._ends, 1)
            ]
        )


class PolicyComparison:
    """Trains a policy for each seed, for `steps`. With no steps, the shipped ones stand in."""

    def __init__(self, states: NudgedStates, steps: int, flow_rate: float = 0) -> None:
        self._states, self._steps, self._flow_rate = states, steps, flow_rate
        self._policies: Memo[ActionChunkPolicy] = Memo(len(NAMES))

    def scores(self, request: ScoreRequest) -> Steps[list[float]]:
        """The score of an episode from each start, which an item gives as its seed."""
        policy, scores = (yield from self._policy(request)), []
        play = functools.partial(closed_loop.roll_out, policy)
        samples = findings.SAMPLES if request.method == findings.AVERAGED else 1
        for first in range(0, len(request.items), _STARTS_AT_ONCE):
            yield Progress(message=f"Playing with “{request.method}”")
            items = request.items[first : first + _STARTS_AT_ONCE]
            starts = np.array([closed_loop.random_start(item) for item in items])
            from_noise = request.method in (findings.SAMPLED, findings.AVERAGED)
            noise_seed = request.seed * len(request.items) + first if from_noise else None
            scores += [each.score for each in play(starts, noise_seed=noise_seed, samples=samples)]
        return scores

    def in_nudged_states(self, request: ScoreRequest) -> Steps[Scores]:
        """The measures of each held-out demonstration."""
        return self._states.measures((yield from self._policy(request)))[list(request.items)]

    def _policy(self, request: ScoreRequest) -> Steps[ActionChunkPolicy]:
        if request.method == findings.UNTRAINED:
            return self._untrained("regression", request.seed)
        variant = _VARIANTS[request.method]
        if not self._steps:
            return closed_loop.shipped_policy(variant)
        rate = request.options.get(RATE, self._flow_rate)  # flow's ways of sampling have no tuning
        key = (variant, request.seed, rate)
        return (yield from self._policies.through(key, self._train(*key)))

    def _untrained(self, variant: str, seed: int) -> ActionChunkPolicy:
        observations, actions = self._states.train
        return ActionChunkPolicy(variant, observations.shape[1], actions.shape[1], WIDTH, seed)

    def _train(self, variant: str, seed: int, rate: float) -> Steps[ActionChunkPolicy]:
        policy = self._untrained(variant, seed)
        for step, _ in enumerate(policy.fit(*self._states.train, self._steps, BATCH, rate, seed)):
            if step % _REPORT_EVERY == 0:
                yield Progress(message=f"Training {NAMES[variant]}")
        return policy
