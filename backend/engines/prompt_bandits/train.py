"""Rebuild this engine's assets: `python -m backend.engines.prompt_bandits.train [WHAT]`.

`tables`, the default, records every table of scores, and needs the real data. A table's name
records that one. `tuning` ranks the claim check's variants, on abstracts that are never reported.
"""

import argparse

from backend.core.contract.results import finish
from backend.core.stats import grid_search
from backend.engines.prompt_bandits import findings, resampled_tables
from backend.engines.prompt_bandits.spec import TABLES, TUNINGS

PILOT = resampled_tables.design(resampled_tables.TUNING, seeds=range(20), tables=100)


def tune() -> None:
    """Try each bandit and each form of uniform sampling once, for each goal."""
    names = (*findings.BANDITS, *findings.UNIFORMS)
    for goal, path in TUNINGS.items():
        scorer = resampled_tables.TableSearches(goal, seed=0).measures
        tuning, book = grid_search.tune(scorer, {name: {} for name in names}, PILOT, path)
        best = (tuning.best(*findings.BANDITS).method, tuning.best(*findings.UNIFORMS).method)
        for pair in (best, findings.BY_GOAL[goal].control):
            first, second = (finish(book.scores(n, PILOT.seeds, PILOT.items, {})) for n in pair)
            print(f"{goal}: {' minus '.join(pair)}:", PILOT.difference(first, second))
        book.discard()


def main() -> None:
    """Tune, or record tables."""
    parser = argparse.ArgumentParser("python -m backend.engines.prompt_bandits.train")
    parser.add_argument("what", choices=("tables", *TABLES, "tuning"), nargs="?", default="tables")
    if (what := parser.parse_args().what) == "tuning":
        tune()
        return
    from backend.engines.prompt_bandits import recording  # which imports torch

    for name in TABLES if what == "tables" else [what]:
        recording.record(name)


if __name__ == "__main__":
    main()
