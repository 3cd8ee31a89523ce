"""Rebuild this engine's assets: `python -m backend.engines.perfit.train [WHAT]`.

`readers`, the default, is the simulated readers' shifts and edits. `shared-tuning` and then
`personal-tuning` choose the claim check's options, on news writers who are never reported.
"""

import argparse

import numpy as np
from safetensors.numpy import save_file

from backend.core.contract.results import finish
from backend.core.models import hub, language
from backend.core.stats import grid_search
from backend.core.stats.grid_search import GridSearch, SearchGrid
from backend.engines.perfit import baselines, data, edit_files, findings, personal_accuracy
from backend.engines.perfit.comparison import EditHyperparameters, PersonalisationComparison
from backend.engines.perfit.personal_accuracy import RATE, STRENGTH, PersonalAccuracy
from backend.engines.perfit.spec import (
    NEWS_HISTORY,
    NEWS_TESTS,
    PAPER,
    PERSONAL_TUNING,
    READERS_WITH_EDITS,
    READERS_WITH_SHIFTS,
    RETRIEVED_COUNTS,
    SHARED_TUNING,
    TUNING_WRITERS,
    PerfitClaimSettings,
    PerfitTrainSettings,
)

SEED, STEPS, HISTORY = 0, 80, 48
SHARED_GRIDS: dict[str, SearchGrid] = {
    findings.COLLECTIVE: {RATE: (0.001, 0.003, 0.01, 0.03)},
    findings.SHARED_LORA: {RATE: (0.0003, 0.001, 0.003, 0.01)},
}
PERSONAL_GRIDS: dict[str, SearchGrid] = {
    findings.COMMONEST: {},
    findings.COUNTED: {STRENGTH: (0.25, 0.5, 1, 2)},
    findings.PERFIT: {RATE: (0.001, 0.003, 0.01, 0.03)},
    findings.LORA: {RATE: (0.0001, 0.0003, 0.001, 0.003)},
}


def record_shifts(scorer: language.Scorer) -> None:
    """Write every reader's shift at every block, for each number of retrieved items."""
    history = PerfitTrainSettings().history
    task = data.simulated(scorer, READERS_WITH_SHIFTS, history, SEED, baselines.SHIFT_QUERIES)
    arrays = {}
    for count in RETRIEVED_COUNTS:
        retrieved, shifts = baselines.RetrievedContexts(scorer, task.labels, count), []
        for user in task.users:
            contexts, states = finish(retrieved.of(user))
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


def tune(scorer: language.Scorer, personal: bool) -> None:
    """Give each shared stage equal trials, or each personal one on top of the best shared stage."""
    task = data.news(scorer, TUNING_WRITERS, NEWS_HISTORY, NEWS_TESTS, tuning=True)
    shared = GridSearch.read(SHARED_TUNING) if personal else None
    contexts = baselines.RetrievedContexts(scorer, task.labels)
    steps = PerfitClaimSettings(size="full").length
    accuracy = PersonalAccuracy(scorer, task, steps, contexts, shared)
    design = personal_accuracy.on_users(SEED, task.numbered)
    grids, path = (PERSONAL_GRIDS, PERSONAL_TUNING) if personal else (SHARED_GRIDS, SHARED_TUNING)
    tuning, book = grid_search.tune(accuracy.measures, grids, design, path)
    if personal:
        ours, theirs = (
            finish(book.scores(name, design.seeds, design.items, tuning.options(name)))
            for name in (findings.PERFIT, findings.LORA)
        )
        print("PerFit minus a LoRA for each user:", design.difference(ours, theirs))


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m backend.engines.perfit.train")
    choices = ("readers", "shared-tuning", "personal-tuning")
    parser.add_argument("what", choices=choices, nargs="?", default="readers")
    what = parser.parse_args().what
    loaded = finish(language.load(hub.DISTILGPT2.name))
    if what == "readers":
        record_shifts(loaded)
        train_edits(loaded)
    else:
        tune(loaded, personal=what == "personal-tuning")
