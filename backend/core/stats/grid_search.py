"""Tuning for a claim check: equal trials for all, on seeds and items that are never reported."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel

from backend.core.contract import config
from backend.core.contract.results import Steps, finish
from backend.core.contract.rows import TuningRow
from backend.core.files import write_whole
from backend.core.stats.design import Design
from backend.core.stats.scorebook import Options, Scorebook, Scorer

FIRST_REPORTED_SEED = 1000
SearchGrid = Mapping[str, Sequence[float]]  # each option's values; empty if there is none to tune


class GridTrial(BaseModel):
    """One method's metric with one choice of its options."""

    method: str
    options: dict[str, int | float]
    value: float


class GridSearch(BaseModel):
    """Every trial of a tuning, as it is kept in a paper's assets."""

    tuning_format: Literal[1] = 1
    seeds: list[int]
    items: list[int]
    lower_is_better: bool
    trials: list[GridTrial]

    @classmethod
    def read(cls, path: Path) -> Self:
        """Open a tuning that `write` kept."""
        return cls.model_validate_json(path.read_bytes())

    def write(self, path: Path) -> None:
        """Keep the tuning."""
        write_whole(path, self.model_dump_json(indent=1).encode() + b"\n")

    def best(self, *methods: str) -> GridTrial:
        """The best trial of any of these methods."""
        pick = min if self.lower_is_better else max
        return pick((t for t in self.trials if t.method in methods), key=lambda t: t.value)

    def options(self, method: str) -> Options:
        """A method's best options. One that was not tuned has none."""
        return self.best(method).options if any(t.method == method for t in self.trials) else {}

    def edges(self) -> list[str]:
        """Name the options whose best value is at an edge of their grid, which must be widened.

        A switch, tried at 0 and at 1, has no edge. Nor is a lowest value of 0 one, such as the
        temperature of greedy decoding: no option goes below it.
        """
        return [
            f"{name} of {method}"
            for method in dict.fromkeys(trial.method for trial in self.trials)
            for name, value in self.options(method).items()
            if (tried := {t.options[name] for t in self.trials if t.method == method})
            and len(tried) > 1
            and tried != {0, 1}
            and value in (min(tried) or None, max(tried))
        ]

    def for_other_data(self) -> Self:
        """The same choices, for a data set of which no item was tuned on."""
        return self.model_copy(update={"items": []})

    def require_apart_from(self, design: Design) -> None:
        """Refuse a design that would report a seed or an item that was tuned on."""
        if set(self.seeds) & {*design.seeds, *design.spare_seeds}:
            raise ValueError("The design has a seed that was used for tuning.")
        if not design.fresh_items and set(self.items) & set(design.items):
            raise ValueError("The design has an item that was used for tuning.")

    def rows(self) -> list[TuningRow]:
        """The table `tuning` of a result."""
        return [
            {
                "method": trial.method,
                "options": ", ".join(f"{name} {value:g}" for name, value in trial.options.items()),
                "value": trial.value,
                "chosen": trial is self.best(trial.method),
            }
            for trial in self.trials
        ]


def search(
    book: Scorebook, grids: Mapping[str, SearchGrid], design: Design, lower_is_better: bool = False
) -> Steps[GridSearch]:
    """Score every method at every point of its grid. All grids must be equally large."""
    points = {
        method: [
            dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())
        ]
        for method, grid in grids.items()
    }
    if len({len(points[method]) for method, grid in grids.items() if grid}) > 1:
        raise ValueError("Every method with options to tune must get the same number of trials.")
    if max(design.seeds) >= FIRST_REPORTED_SEED:
        raise ValueError(f"Tuning takes seeds below {FIRST_REPORTED_SEED:,}.")
    trials = []
    for method, choices in points.items():
        for options in choices:
            scores = yield from book.scores(method, design.seeds, design.items, options)
            trials.append(GridTrial(method=method, options=options, value=design.value(scores)))
    return GridSearch(
        seeds=list(design.seeds),
        items=list(design.items),
        lower_is_better=lower_is_better,
        trials=trials,
    )


def scores_folder(path: Path) -> Path:
    """Where the scores of the tuning that goes to `path` are kept until it is done."""
    return config.cache_dir() / "unfinished" / f"{path.stem}-{path.parent.name}"


def tune(
    scorer: Scorer,
    grids: Mapping[str, SearchGrid],
    design: Design,
    path: Path,
    lower_is_better: bool = False,
) -> tuple[GridSearch, Scorebook]:
    """Search, keep the grid at `path`, and print it: the work of a paper's `train.py`.

    The scores stay in the cache until no grid must be widened, so a wider one repeats no trial.
    """
    book = Scorebook(scorer, scores_folder(path))
    tuning = finish(search(book, grids, design, lower_is_better))
    tuning.write(path)
    for row in tuning.rows():
        print(f"{row['value']:8.3f}  {row['method']}  {row['options']}")
    if edges := tuning.edges():
        print("Widen the grid, and tune again:", ", ".join(edges))
    else:
        book.discard()
    return tuning, book
