"""Rebuilds the claim check's tunings: `python -m backend.engines.dft.train [digits|svamp]`."""

import argparse
from collections.abc import Mapping
from functools import partial

import numpy as np

from backend.core.contract.results import finish
from backend.core.models import generation, hub, language, rollouts
from backend.core.stats import grid_search
from backend.core.stats.grid_search import SearchGrid
from backend.core.stats.scorebook import ScoreRequest
from backend.engines.dft import comparison, data, findings, word_problems
from backend.engines.dft.spec import DIGIT_STEPS, TUNINGS, DftClaimSettings

RATES, TEMPERATURES = (3e-4, 1e-3, 3e-3, 1e-2, 3e-2), (0, 0.5, 1)
DIGIT_RATES = (1e-4, 2e-4, 4e-4, 8e-4, 1.6e-3)
TWO_STAGES: SearchGrid = {"rate": (2e-4, 6e-4, 1.8e-3), "rl_rate": (3e-5, 1e-4, 3e-4, 9e-4)}
SAMPLES, LONGEST_EQUATION = 4, 16


def tune_on_digits() -> None:
    """Tune the three findings about the small transformer."""
    scorer, design = (
        partial(comparison.digit_measures, DIGIT_STEPS),
        comparison.digit_design([1, 2]),
    )
    taught = {name: {"rate": DIGIT_RATES} for name in (findings.TAUGHT_DFT, findings.TAUGHT_SFT)}
    grid_search.tune(scorer, taught, design, TUNINGS[findings.HALF_KNOWN])
    offline: Mapping[str, SearchGrid] = {
        findings.OFFLINE_DFT: {"rate": DIGIT_RATES},
        findings.OFFLINE_SFT: {"rate": DIGIT_RATES},
        findings.RL: {"rl_rate": DIGIT_RATES},
    }
    grid_search.tune(scorer, offline, design, TUNINGS[findings.OFFLINE])
    later = dict.fromkeys((findings.DFT_THEN_RL, findings.SFT_THEN_RL), TWO_STAGES)
    grid_search.tune(scorer, later, design, TUNINGS[findings.LATER_RL])


def tune_on_svamp() -> None:
    """Tune both findings about word problems, and check the summed probabilities by sampling."""
    scorer, problems = finish(language.load(hub.SMOLLM2.name)), word_problems.svamp()
    writing = comparison.EquationWriting(scorer, problems, DftClaimSettings(size="full").length)
    design = writing.design([1], problems.tuning)
    cooled: SearchGrid = {"rate": (*RATES, 0.1), "temperature": TEMPERATURES}
    grids = dict.fromkeys((findings.COOLED_DFT, findings.COOLED_SFT), cooled)
    grid_search.tune(writing.measures, grids, design, TUNINGS[findings.COOLED])
    grids = {name: {"rate": RATES} for name in (findings.DFT, findings.SFT)}
    tuning, _ = grid_search.tune(writing.measures, grids, design, TUNINGS[findings.SAMPLED])

    task = data.equations(scorer, problems, problems.tuning)
    for name in grids:
        model = finish(writing.model(ScoreRequest(name, 1, (), tuning.options(name))))
        rng, right, listed = rollouts.generator(1, "samples"), [], []
        for row, example in zip(problems.tuning, task.tests["equations"], strict=True):
            known = {answer.completion for answer in (example, *task.also_right[example])}
            wanted = word_problems.value(problems.entries[row].equation)
            ends = partial(task.ends, scorer)
            for ids in generation.complete(
                model.model, [example.prompt], LONGEST_EQUATION, rng, SAMPLES, ends
            ):
                right.append(word_problems.value(scorer.decode(ids).partition("=")[0]) == wanted)
                listed.append(ids in known)
        print(
            f"{name}: {np.mean(right):.3f} of {len(right)} samples give the right result, "
            f"and {np.mean(listed):.3f} are ones that we count. The sum of probabilities is "
            f"{tuning.best(name).value:.3f}."
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m backend.engines.dft.train")
    jobs = {"digits": tune_on_digits, "svamp": tune_on_svamp}
    parser.add_argument("what", choices=jobs, nargs="?", help="both, unless one is named")
    what = parser.parse_args().what
    for name in [what] if what else jobs:
        jobs[name]()
