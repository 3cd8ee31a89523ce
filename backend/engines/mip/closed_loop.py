"""Closed-loop Push-T: a policy plans sixteen actions, executes eight, and observes again."""

import functools
from dataclasses import dataclass

import numpy as np
from safetensors.torch import load_file

from backend.core.contract import stopping
from backend.core.stats import pairing
from backend.engines.mip import block_frame, scene
from backend.engines.mip.policies import ActionChunkPolicy
from backend.engines.mip.scene import Array
from backend.engines.mip.spec import CHUNK, EPISODE_STEPS, EXECUTED, PAPER
from backend.engines.mip.variants import FLOW_STEPS


@dataclass(frozen=True)
class PushTEpisode:
    """One episode of Push-T."""

    states: Array  # (steps, 5)
    coverage: Array  # (steps,)
    plans: Array  # (plans, 2, CHUNK, 2): each plan after the first pass, and after the last

    @property
    def score(self) -> float:
        """The paper's measure: the best coverage, where 95% counts as full."""
        return min(float(self.coverage.max()) / scene.SUCCESS_COVERAGE, 1.0)

    @property
    def actions(self) -> Array:
        """The action that followed each state, (steps, 2)."""
        return self.plans[:, 1, 1 : 1 + EXECUTED].reshape(-1, 2)[: len(self.states)]


@functools.cache
def shipped_policy(variant: str) -> ActionChunkPolicy:
    """Load a policy that `train.py` made."""
    weights = load_file(PAPER.assets / f"{variant}.safetensors")
    width, input_size = weights["first.weight"].shape
    action_size = 2 * CHUNK
    policy = ActionChunkPolicy(variant, input_size - action_size - 1, action_size, width, seed=0)
    policy.load_state_dict(weights)
    return policy


def random_start(seed: int) -> Array:
    """Draw an initial state as the benchmark does."""
    low, high = (50, 50, 100, 100, -np.pi), (450, 450, 400, 400, np.pi)
    return pairing.stream(seed, "start").uniform(low, high)


def roll_out(
    policy: ActionChunkPolicy,
    starts: Array,
    flow_steps: int = FLOW_STEPS,
    noise_seed: int | None = None,
    samples: int = 1,
) -> list[PushTEpisode]:
    """Play an episode from each start, and cut it at its first success.

    Flow starts from zeros, or from noise if there is a `noise_seed`. A plan is the mean of so many
    `samples`.
    """
    scenes = [scene.PushTScene(start) for start in starts]
    rng = pairing.stream(noise_seed or 0, "noise")
    # A policy observes the last two states, so the first is there twice.
    trajectories = [[table.state, table.state] for table in scenes]
    plans = []
    while len(trajectories[0]) < EPISODE_STEPS + 2:
        stopping.check()
        history = np.array([trajectory[-2:] for trajectory in trajectories])
        observations = np.tile(block_frame.observe(history), (samples, 1))
        shape = (len(observations), policy.action_size)
        noise = None if noise_seed is None else rng.normal(size=shape)
        estimates = policy.predict(observations, flow_steps, noise)
        estimates = np.mean(np.split(estimates, samples, 1), 0)
        first_chunks = block_frame.decode(estimates[0], history[:, 1]).clip(0, 512)
        final_chunks = block_frame.decode(estimates[-1], history[:, 1]).clip(0, 512)
        plans.append([first_chunks, final_chunks])
        for table, trajectory, chunk in zip(scenes, trajectories, final_chunks, strict=True):
            # A chunk starts at the older of the two states, so its first action is past.
            trajectory += [table.step(action) for action in chunk[1 : 1 + EXECUTED]]

    episodes = []
    plans_by_episode = np.moveaxis(np.array(plans), 2, 0)
    for trajectory, episode_plans in zip(trajectories, plans_by_episode, strict=True):
        states = np.array(trajectory[1 : EPISODE_STEPS + 2])
        coverage = scene.coverage(states[:, 2:])
        successes = np.flatnonzero(coverage > scene.SUCCESS_COVERAGE)
        end = successes[0] + 1 if len(successes) else len(states)
        episodes.append(PushTEpisode(states[:end], coverage[:end], episode_plans))
    return episodes


def mean_score(policy: ActionChunkPolicy, episodes: int) -> float:
    """Average a policy's score over the starts of the first seeds, which the claim never uses."""
    starts = np.array([random_start(seed) for seed in range(episodes)])
    return float(np.mean([episode.score for episode in roll_out(policy, starts)]))
