"""Rebuilds the simulated readers' assets: `python -m backend.engines.perfit.train`."""

import numpy as np
from safetensors.numpy import save_file

from backend.core.contract.results import finish
from backend.core.models import hub, language
from backend.engines.perfit import baselines, data, live
from backend.engines.perfit.spec import CROWD, LENDERS, PAPER, SHOWN, Train
from backend.engines.perfit.study import Recipe, Study

SEED, STEPS = 0, 80


def record_shifts(scorer: language.Scorer) -> None:
    """Every reader's shift at every block, for each number of retrieved items."""
    task, arrays = data.simulated(scorer, CROWD, Train().history, SEED, baselines.QUERIES), {}
    for count in SHOWN:
        found = []
        for user in task.users:
            openings = finish(baselines.retrieved(scorer, task.labels, user, count))
            told = baselines.after(scorer, openings, user.tests)
            found.append(baselines.shifts(scorer, user, openings, told, SEED))
        arrays[str(count)] = np.stack(found, 1).astype(np.float16)
    save_file(arrays, PAPER.assets / "shifts.safetensors")


def train_edits(scorer: language.Scorer) -> None:
    """Both stages, for the first few readers."""
    usual = Train()
    recipe = Recipe(usual.layer, usual.collective, usual.personal, STEPS, SEED)
    study = Study(scorer, data.simulated(scorer, LENDERS, 48, SEED), recipe)
    for work in (study.first_stage(), study.second_stage()):
        list(work)
    print(study.scores)
    (PAPER.assets / "edits.safetensors").write_bytes(live.edits_file(study))


if __name__ == "__main__":
    loaded = finish(language.load(hub.DISTILGPT2.name))
    record_shifts(loaded)
    train_edits(loaded)
