"""Rebuilds the Push-T policies: `python -m backend.engines.mip.train [VARIANT]...`.

All variants learn from the same batches of people's 206 demonstrations, which `PAPERPLAY_DATA_DIR`
must hold. With the argument `tuning`, it tunes the claim check instead.
"""

import sys
from collections.abc import Iterable

import numpy as np
import pandas as pd
from safetensors.torch import save_file

from backend.core.stats import grid_search
from backend.core.stats.design import Design
from backend.engines.mip import closed_loop, comparison, demonstrations, findings
from backend.engines.mip.comparison import BATCH, WIDTH
from backend.engines.mip.policies import ActionChunkPolicy
from backend.engines.mip.spec import CLAIM_STEPS, NAMES, PAPER, TUNING

STEPS, SEED = 12_000, 0
CLAIM_RATES = (0.001, 0.003, 0.01, 0.03, 0.1)
TUNING_STARTS, TEMPLATE_STEPS = 60, 30
# Each is the best of 0.003, 0.01 and 0.03 on the tuning starts, after half as many steps.
LEARNING_RATES = {"mip": 0.03, "regression": 0.003, "flow": 0.01, "noise": 0.01, "iteration": 0.03}


def train_policy(variant: str, learning_rate: float, steps: int = STEPS) -> ActionChunkPolicy:
    """Train one variant on all the Push-T demonstrations."""
    observations, actions = demonstrations.pusht_pairs(demonstrations.pusht_episodes())
    policy = ActionChunkPolicy(variant, observations.shape[1], actions.shape[1], WIDTH, SEED)
    for _ in policy.fit(observations, actions, steps, BATCH, learning_rate, SEED):
        pass
    return policy


def write_template() -> None:
    """Write the upload template: the first steps of four episodes that our flow policy plays."""
    starts = np.array([closed_loop.random_start(seed) for seed in range(4)])
    episodes = closed_loop.roll_out(closed_loop.shipped_policy("flow"), starts)
    tables = []
    for number, episode in enumerate(episodes, 1):
        rows = np.hstack([episode.states, episode.actions])[:TEMPLATE_STEPS].round(2)
        table = pd.DataFrame(rows, columns=[*demonstrations.PUSHT_COLUMNS, "action_x", "action_y"])
        table.insert(0, "episode", f"push {number}")
        tables.append(table)
    pd.concat(tables).to_csv(PAPER.assets / "template.csv", index=False, lineterminator="\n")


def tune() -> None:
    """Choose each of the claim check's learning rates, by the score from other starts."""
    states = comparison.NudgedStates(demonstrations.pusht_episodes())
    names = (findings.MIP, findings.FLOW, findings.REGRESSION)
    grids = {name: {comparison.RATE: CLAIM_RATES} for name in names}
    scorer = comparison.PolicyComparison(states, CLAIM_STEPS).scores
    grid_search.tune(scorer, grids, Design(seeds=[1], items=range(150)), TUNING)


def rebuild(names: Iterable[str]) -> None:
    """Train and save these variants, and write the template."""
    for name in names:
        trained = train_policy(name, LEARNING_RATES[name])
        print(f"{name}: {closed_loop.mean_score(trained, TUNING_STARTS):.3f}", flush=True)
        float16_weights = {key: weight.half() for key, weight in trained.state_dict().items()}
        save_file(float16_weights, PAPER.assets / f"{name}.safetensors")
    write_template()


if __name__ == "__main__":
    if sys.argv[1:] == ["tuning"]:
        tune()
    else:
        rebuild(sys.argv[1:] or NAMES)
