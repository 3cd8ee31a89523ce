"""A claim check on a user's file: tune every method equally on one part, and test on another.

An engine's `own_data.py` reads and splits the file, and supplies a scorer. The findings are those
that its paper registers as `own_findings`, and they go through the same protocol as all others.
"""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from backend.core.contract.errors import InputError
from backend.core.contract.findings import FindingSpec
from backend.core.contract.numerals import counted, number
from backend.core.contract.results import Outcome, Progress, Source, Steps, stage
from backend.core.contract.rows import MethodRow, OwnDataMetrics, OwnDataTables, Role
from backend.core.contract.settings import ClaimSettings
from backend.core.stats import intervals, pairing, power
from backend.core.stats.design import Design, Metric, mean_of
from backend.core.stats.grid_search import GridSearch, GridTrial
from backend.core.stats.power import HeldOutSample
from backend.core.stats.scorebook import Scorebook
from backend.core.stats.study import Study, seed_by_seed, with_findings

OwnDataOutcome = Outcome[OwnDataMetrics, OwnDataTables]
TRIALS = {"quick": 4, "full": 7}  # that each method gets
TUNING_SEEDS = {"quick": [0], "full": [0, 1]}
TUNING_SHARE = 0.2
TUNED, COMPARED = 0.45, 0.9  # where these parts of the progress bar end
FIRST_MEASURE = mean_of(0)


@dataclass(frozen=True)
class FileSplit:
    """The places of a file's rows in three parts. Rows with equal keys are in the same part."""

    train: list[int]
    tuning: list[int]
    test: list[int]
    groups: list[str]  # for each row, a name that it shares with the rows of its key
    sample: HeldOutSample

    @classmethod
    def of(
        cls,
        keys: Sequence[Hashable],
        noun: str,
        settings: ClaimSettings,
        quick: int,
        share: float = 0.3,
    ) -> Self:
        """Tune on a fifth of the keys, test on a `share`, and leave the rest to train on.

        A key is one `noun`, such as a prompt. A quick run tests on `quick` of them at most, and
        tunes on half as many.
        """
        distinct = list(dict.fromkeys(keys))
        if len(distinct) < 3:
            raise InputError(
                f"A test takes three different {noun}s or more, since tuning and testing each need "
                f"their own. The file has {len(distinct)}."
            )
        order = pairing.stream(settings.seed, "parts").permutation(len(distinct)).tolist()
        place = dict(zip(distinct, order, strict=True))
        most_tuned = quick // 2 if settings.size == "quick" else 4 * quick
        tuned = max(min(round(TUNING_SHARE * len(place)), most_tuned), 1)
        tested = min(max(round(share * len(place)), 1), len(place) - tuned)
        tested = min(tested, quick) if settings.size == "quick" else tested

        def rows(first: int, last: int) -> list[int]:
            return [row for row, key in enumerate(keys) if first <= place[key] < last]

        return cls(
            train=rows(tuned + tested, len(place)),
            tuning=rows(0, tuned),
            test=rows(tuned, tuned + tested),
            groups=[f"{noun} {place[key] + 1}" for key in keys],
            sample=HeldOutSample(noun, tested, share, len(place)),
        )

    def groups_of(self, rows: Sequence[int]) -> list[str]:
        """The groups of these rows, for a design."""
        return [self.groups[row] for row in rows]

    @property
    def note(self) -> str:
        """How the file was split, in a sentence."""
        tuned = len(set(self.groups_of(self.tuning)))
        return (
            f"Of the file's {counted(self.sample.available, self.sample.noun)}, tuning uses "
            f"{number(tuned)}, and the test {counted(self.sample.tested, 'other')}."
        )


@dataclass(frozen=True)
class TunedOption:
    """A method's one option to tune. Trials start at its `usual` value, and step by a `factor`."""

    name: str
    usual: float
    factor: float = 3

    def next_trial(self, tried: Mapping[float, float]) -> float:
        """The value to try next, given how good each has been.

        Trials step outwards until the best lies between two others, and then close in on it.
        """
        if not tried:
            return self.usual
        values = sorted(tried)
        best = values.index(max(tried, key=lambda value: tried[value]))  # of equals, the first
        if best == len(values) - 1:
            return _rounded(values[-1] * self.factor)
        if best == 0:
            return _rounded(values[0] / self.factor)
        below, middle, above = values[best - 1 : best + 2]
        farther = max((below, above), key=lambda v: (round(abs(math.log(v / middle)), 1), tried[v]))
        return _rounded(math.sqrt(middle * farther))


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")


@dataclass
class OwnDataCheck:
    """One run on a file: `tune`, then a `study` for each finding, and then `test`.

    `tuning` grows with every trial, so a method may build on the best options of an earlier one.
    """

    settings: ClaimSettings
    source: Source
    sample: HeldOutSample
    notes: list[str]
    tuning: GridSearch = field(
        default_factory=lambda: GridSearch(seeds=[], items=[], lower_is_better=False, trials=[])
    )
    _tuned_with: Scorebook | None = None

    @property
    def seeds(self) -> list[int]:
        """The seeds that are reported."""
        return pairing.seeds(self.settings.seed, self.settings.own_runs)

    def design(
        self, items: Sequence[int], groups: Sequence[str] = (), metric: Metric = FIRST_MEASURE
    ) -> Design:
        """The design that trains with every seed, and tests on these items."""
        spare = pairing.spare_seeds(self.settings.seed, self.settings.own_runs)
        return Design(
            seeds=self.seeds, items=items, spare_seeds=spare, groups=groups, metric=metric
        )

    def tune(
        self,
        book: Scorebook,
        options: Mapping[str, TunedOption | None],
        items: Sequence[int],
        metric: Metric = FIRST_MEASURE,
        lower_is_better: bool = False,
        seeds: Sequence[int] = (),
    ) -> Steps[None]:
        """Give each method equally many trials. One with no option is scored once, as a rival."""
        size, sign = self.settings.size, -1 if lower_is_better else 1
        design = Design(seeds=seeds or TUNING_SEEDS[size], items=items, metric=metric)
        self.tuning.seeds, self.tuning.items = list(design.seeds), list(items)
        self.tuning.lower_is_better, self._tuned_with = lower_is_better, book
        trials = min(TRIALS[size], 2 * self.settings.own_runs)  # a run of one seed tries the code
        total, done = sum(trials if option else 1 for option in options.values()), 0
        for method, option in options.items():
            tried: dict[float, float] = {}
            for _ in range(trials if option else 1):
                chosen = {option.name: option.next_trial(tried)} if option else {}
                scoring = book.scores(method, design.seeds, items, chosen)
                start, end = (TUNED * count / total for count in (done, done + 1))
                value = design.value((yield from stage(scoring, start, end, f"Tuning “{method}”")))
                done += 1
                if math.isfinite(value):
                    self.tuning.trials.append(GridTrial(method=method, options=chosen, value=value))
                if option:
                    tried[chosen[option.name]] = sign * value if math.isfinite(value) else -math.inf
            if not any(trial.method == method for trial in self.tuning.trials):
                raise InputError(f"“{method}” gets no score on the part of the file for tuning.")
        if edges := self.tuning.edges():
            self.notes.append(
                f"The last trial in tuning was still the best for the {', and the '.join(edges)}, "
                "so a better value may lie beyond it."
            )

    def study(self, book: Scorebook, design: Design) -> Study:
        """The methods on a design, each at its best options. Another book has other items."""
        tuning = self.tuning if book is self._tuned_with else self.tuning.for_other_data()
        return Study(book, replace(design, wary_of_ties=True), tuning, allows_edges=True)

    def test(self, studies: Mapping[FindingSpec, Study]) -> Steps[OwnDataOutcome]:
        """Compare the methods seed by seed, test each finding, and say what more would decide."""
        headline, first = next(iter(studies.items()))
        copied = next(spec for spec in studies if spec.kind == "superiority")
        roles: dict[str, Role] = {headline.method: "paper"}
        for spec in studies:
            roles |= {name: "baseline" for name in spec.baselines if name not in roles}
        roles |= {name: "reference" for name in headline.control if name not in roles}
        if first.control_design:  # which is not judged by the same metric
            roles = {name: role for name, role in roles.items() if role != "reference"}

        def compare(study: Study) -> Steps[OwnDataOutcome]:
            methods: list[MethodRow] = yield from study.method_rows(roles)
            so_far = studies[copied].first_seeds(len(study.design.seeds))
            return Outcome(
                metrics={"effect": (yield from study.effect(headline)).value},
                tables={
                    "methods": methods,
                    "needed": [],
                    "controls": [],
                    "sensitivity": [],
                    "tuning": self.tuning.rows(),
                },
                claim=intervals.judge(copied.statement, (yield from so_far.effect(copied))),
                notes=self.notes,
                data=[self.source],
            )

        outcome = yield from seed_by_seed(first, compare, TUNED, COMPARED)
        outcome = yield from stage(with_findings(outcome, studies), COMPARED, 1)
        yield Progress(message="Estimating how much data would decide", fraction=1)
        for (spec, study), finding in zip(studies.items(), outcome.claims, strict=True):
            controls = [row for row in outcome.tables["controls"] if row["finding"] == spec.id]
            if row := (yield from power.needed(spec, finding, controls, study, self.sample)):
                outcome.tables["needed"].append(row)
        return replace(outcome, tables={**outcome.tables, "tuning": self.tuning.rows()})
