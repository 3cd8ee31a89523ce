"""Closed-loop Push-T: a policy plans sixteen actions, makes eight, and looks again."""

import functools
from dataclasses import dataclass

import numpy as np
from safetensors.torch import load_file

from backend.core.contract import stopping
from backend.core.stats import pairing
from backend.engines.mip import framing, method, scene
from backend.engines.mip.policies import Policy
from backend.engines.mip.scene import Array
from backend.engines.mip.spec import CHUNK, MADE, PAPER, PUSH_STEPS


@dataclass(frozen=True)
class Push:
    """One episode: its states, each one's coverage, and plans x (first pass, last) x CHUNK x 2."""

    states: Array
    coverage: Array
    plans: Array

    @property
    def score(self) -> float:
        """The paper's measure: the best coverage, where 95% counts as all."""
        return min(float(self.coverage.max()) / scene.ENOUGH, 1.0)


@functools.cache
def shipped(variant: str) -> Policy:
    """A policy that `train.py` taught."""
    weights = load_file(PAPER.assets / f"{variant}.safetensors")
    width, taken = weights["first.weight"].shape
    policy = Policy(variant, taken - 2 * CHUNK - 1, 2 * CHUNK, width, 0)
    policy.load_state_dict(weights)
    return policy


def start(seed: int) -> Array:
    """A state drawn as the benchmark draws them."""
    low, high = (50, 50, 100, 100, -np.pi), (450, 450, 400, 400, np.pi)
    return pairing.stream(seed, "start").uniform(low, high)


def push(
    policy: Policy, starts: Array, steps: int = method.FLOW_STEPS, noise: int | None = None
) -> list[Push]:
    """An episode from each start, up to its success.

    Flow starts from zeros, or the seed's `noise`.
    """
    scenes, rng = [scene.Scene(one) for one in starts], pairing.stream(noise or 0, "noise")
    paths, plans = [[one.state] * 2 for one in scenes], []
    while len(paths[0]) < PUSH_STEPS + 2:
        stopping.check()
        pairs = np.array([path[-2:] for path in paths])
        x = None if noise is None else rng.normal(size=(len(pairs), policy.said))
        ideas = policy.ideas(framing.observe(pairs), steps, x)
        plans.append([framing.decode(ideas[i], pairs[:, 1]).clip(0, 512) for i in (0, -1)])
        for one, path, chunk in zip(scenes, paths, plans[-1][1], strict=True):
            path += map(one.step, chunk[1 : 1 + MADE])  # a chunk starts at the older state
    pushes = []
    for path, own in zip(paths, np.moveaxis(np.array(plans), 2, 0), strict=True):
        states = np.array(path[1 : PUSH_STEPS + 2])
        covered = scene.coverage(states[:, 2:])
        end = np.append(covered[:-1] > scene.ENOUGH, True).argmax() + 1
        pushes.append(Push(states[:end], covered[:end], own))
    return pushes
