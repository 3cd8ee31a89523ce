"""Rebuilds the Push-T policies: `python -m backend.engines.mip.train [VARIANT]...`.

All learn from the same batches of people's 206 demonstrations, which `PAPERPLAY_DATA_DIR` must
hold.
"""

import sys

import numpy as np
import pandas as pd
from safetensors.torch import save_file

from backend.engines.mip import data, policies, pushing
from backend.engines.mip.spec import MADE, NAMES, PAPER

WIDTH, BATCH, STEPS, SEED, TUNING_STARTS, TEMPLATE_STEPS = 256, 256, 12_000, 0, 60, 30
# Each the best of 0.003, 0.01 and 0.03 by `tuning_score`, after half as many steps.
RATES = {"mip": 0.03, "regression": 0.003, "flow": 0.01, "noise": 0.01, "iteration": 0.03}


def taught(variant: str, rate: float, steps: int = STEPS) -> policies.Policy:
    """One policy."""
    seen, said = data.framed(data.people())
    policy = policies.Policy(variant, seen.shape[1], said.shape[1], WIDTH, SEED)
    for _ in policies.train(policy, seen, said, steps, BATCH, rate, SEED):
        pass
    return policy


def tuning_score(policy: policies.Policy) -> float:
    """Its mean score from starts that the claim never uses."""
    starts = np.array([pushing.start(seed) for seed in range(TUNING_STARTS)])
    return float(np.mean([push.score for push in pushing.push(policy, starts)]))


def write_template() -> None:
    """The start of four episodes, played by our flow policy."""
    starts = np.array([pushing.start(seed) for seed in range(4)])
    tables = []
    for episode, push in enumerate(pushing.push(pushing.shipped("flow"), starts), 1):
        actions = push.plans[:, 1, 1 : 1 + MADE].reshape(-1, 2)
        rows = np.hstack([push.states[:TEMPLATE_STEPS], actions[:TEMPLATE_STEPS]]).round(2)
        table = pd.DataFrame(rows, columns=[*data.STATE, "action_x", "action_y"])
        table.insert(0, "episode", f"push {episode}")
        tables.append(table)
    pd.concat(tables).to_csv(PAPER.assets / "template.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    for name in sys.argv[1:] or NAMES:
        found = taught(name, RATES[name])
        print(f"{name}: {tuning_score(found):.3f}", flush=True)
        halves = {key: weight.half() for key, weight in found.state_dict().items()}
        save_file(halves, PAPER.assets / f"{name}.safetensors")
    write_template()
