"""The times of ReLIFT's two kinds of step, by which its claim check gives methods equal time."""

import torch

from backend.core.models import digit_tasks
from backend.engines.relift import comparison
from backend.engines.relift.method import ReliftLearner, ReliftRecipe
from backend.engines.relift.spec import ReliftClaimSettings
from benchmarks.report import report, seconds


def main() -> None:
    """Train with both steps in turn, on one thread, and compare their total times."""
    torch.set_num_threads(1)
    recipe = ReliftRecipe(comparison.ROLLOUTS, comparison.THRESHOLD, 3e-4, 2e-3)
    learner = ReliftLearner(digit_tasks.load(), digit_tasks.TASK, recipe, seed=0)
    batches, rl, sft = comparison.batches(0, 0.1, "questions"), 0.0, 0.0
    for _ in range(ReliftClaimSettings(size="full").length):
        rl += seconds(learner.rl_step, next(batches))
        sft += seconds(learner.ft_step, next(batches))
    print(f"A supervised step takes {sft / rl:.2f} of an RL step.")
    gap = abs(sft / rl - comparison.SFT_STEP_TIME)
    report("relift: the gap to the share that the claim check assumes", gap, 0.1, "")
