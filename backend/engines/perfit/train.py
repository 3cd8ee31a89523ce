"""Rebuild the simulated readers' assets: `python -m backend.engines.perfit.train`."""

import numpy as np
from safetensors.numpy import save_file

from backend.core.contract.results import finish
from backend.core.models import hub, language
from backend.engines.perfit import baselines, data, edit_files
from backend.engines.perfit.comparison import EditHyperparameters, PersonalisationComparison
from backend.engines.perfit.spec import (
    PAPER,
    READERS_WITH_EDITS,
    READERS_WITH_SHIFTS,
    RETRIEVED_COUNTS,
    PerfitTrainSettings,
)

SEED, STEPS, HISTORY = 0, 80, 48


def record_shifts(scorer: language.Scorer) -> None:
    """Write every reader's shift at every block, for each number of retrieved items."""
    history = PerfitTrainSettings().history
    task = data.simulated(scorer, READERS_WITH_SHIFTS, history, SEED, baselines.SHIFT_QUERIES)
    arrays = {}
    for count in RETRIEVED_COUNTS:
        shifts = []
        for user in task.users:
            contexts = finish(baselines.retrieve(scorer, task.labels, user, count))
            states = baselines.states_in_context(scorer, contexts, user.tests)
            shifts.append(baselines.shifts(scorer, user, contexts, states, SEED))
        arrays[str(count)] = np.stack(shifts, 1).astype(np.float16)
    save_file(arrays, PAPER.assets / "shifts.safetensors")


def train_edits(scorer: language.Scorer) -> None:
    """Train both stages for the first few readers, and write their edits."""
    defaults = PerfitTrainSettings()
    comparison = PersonalisationComparison(
        scorer,
        data.simulated(scorer, READERS_WITH_EDITS, HISTORY, SEED),
        EditHyperparameters(defaults.layer, defaults.collective, defaults.personal, STEPS, SEED),
    )
    list(comparison.train_collective())
    list(comparison.train_personal())
    print(comparison.scores)
    (PAPER.assets / "edits.safetensors").write_bytes(edit_files.pack(comparison))


if __name__ == "__main__":
    loaded = finish(language.load(hub.DISTILGPT2.name))
    record_shifts(loaded)
    train_edits(loaded)
