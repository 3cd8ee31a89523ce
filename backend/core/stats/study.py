"""Tests a registered finding: its effect, both controls, and what would change its outcome.

An engine supplies a scorer (`scorebook.py`), its seeds and items (`design.py`), and the tuning that
it ran beforehand (`grid_search.py`). `docs/claims.md` describes the protocol.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self, TypeVar, cast

import numpy as np

from backend.core.contract.findings import Finding, FindingSpec
from backend.core.contract.results import Outcome, Progress, Source, Steps, stage
from backend.core.contract.rows import (
    ControlRow,
    FindingTables,
    MethodRow,
    NoMetrics,
    Role,
    SensitivityRow,
    Variation,
)
from backend.core.stats import decisions, false_alarms, intervals
from backend.core.stats.design import Design, Metric, Scores
from backend.core.stats.grid_search import GridSearch
from backend.core.stats.intervals import Estimate
from backend.core.stats.scorebook import Scorebook

MOST_GROUPS_LEFT_OUT = 50  # people are left out one by one, and hundreds of prompts are not
_Metrics = TypeVar("_Metrics")
_Tables = TypeVar("_Tables", bound=FindingTables)


@dataclass(frozen=True)
class FindingReport:
    """A finding, with its rows of the tables `controls` and `sensitivity`."""

    finding: Finding
    controls: list[ControlRow] = field(default_factory=list)
    sensitivity: list[SensitivityRow] = field(default_factory=list)


@dataclass(frozen=True)
class Study:
    """Methods on one design. Each runs with the options that were best for it in `tuning`.

    `alternatives` are designs that an author or a sceptic might prefer, each under the words that
    the sensitivity table gives it. `other_pairs` are methods to compare in place of a finding's own
    two, likewise. `control_design` measures a finding's `control_metric`, in which higher is
    better. Only a tuning on a user's file `allows_edges`, since nobody can widen it beforehand.
    """

    book: Scorebook
    design: Design
    tuning: GridSearch | None = None
    alternatives: Mapping[str, Design] = field(default_factory=dict)
    control_design: Design | None = None
    other_pairs: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    allows_edges: bool = False

    def __post_init__(self) -> None:
        if self.tuning:
            self.tuning.require_apart_from(self.design)
            if (edges := self.tuning.edges()) and not self.allows_edges:
                raise ValueError(f"Widen the grid and tune again: {', '.join(edges)}.")

    def measuring(self, metric: Metric, others: Mapping[str, Metric] | None = None) -> Self:
        """The same scores under another metric, with `others` as its only alternatives."""
        alternatives = {name: replace(self.design, metric=m) for name, m in (others or {}).items()}
        return replace(self, design=replace(self.design, metric=metric), alternatives=alternatives)

    def first_seeds(self, count: int) -> Self:
        """The same study cut short, for a partial result."""
        return replace(self, design=replace(self.design, seeds=self.design.seeds[:count]))

    def first_items(self, count: int) -> Self:
        """The same study on its first items, for a partial result."""
        items, groups = self.design.items[:count], self.design.groups[:count]
        return replace(self, design=replace(self.design, items=items, groups=groups))

    def scores(self, method: str, seeds: Sequence[int] = ()) -> Steps[Scores]:
        """A method's scores on the design's items, with these seeds or else the design's."""
        options = self.tuning.options(method) if self.tuning else {}
        return self.book.scores(method, seeds or self.design.seeds, self.design.items, options)

    def rival(self, spec: FindingSpec) -> str:
        """The baseline that a finding is judged against. Reported scores never choose it."""
        if len(spec.baselines) == 1:
            return spec.baselines[0]
        if not self.tuning:
            raise ValueError("Only a tuning can choose among several baselines.")
        return self.tuning.best(*spec.baselines).method

    def methods(self, spec: FindingSpec, references: Sequence[str] = ()) -> Steps[list[MethodRow]]:
        """The table `methods`: a finding's method and baselines, and others for context."""
        return self.method_rows(roles_in(spec, references))

    def method_rows(self, roles: Mapping[str, Role]) -> Steps[list[MethodRow]]:
        """Each of these methods' metric with its interval, under its role."""
        rows = []
        for name, role in roles.items():
            estimate = self.design.estimate((yield from self.scores(name)))
            rows.append(intervals.method_row(name, role, estimate))
        return rows

    def effect(self, spec: FindingSpec, methods: tuple[str, str] | None = None) -> Steps[Estimate]:
        """How far the finding's method leads its rival, or the first of two `methods` the other."""
        first, second = methods or (spec.method, self.rival(spec))
        return self._lead(spec, (yield from self.scores(first)), (yield from self.scores(second)))

    def test(self, spec: FindingSpec) -> Steps[FindingReport]:
        """Run a finding's whole test."""
        registered = {name: getattr(spec, name) for name in ("id", "statement", "kind", "metric")}
        unmeasured = Finding(
            **registered,
            unit=spec.unit,
            baseline=spec.baselines[0],
            margin=spec.margin,
            effect=None,
            low=None,
            high=None,
            n=None,
            outcome="not testable here",
        )
        if spec.lacking:
            return FindingReport(unmeasured)
        effect = yield from self.effect(spec)
        controls = [(yield from self._positive(spec)), (yield from self._negative(spec))]
        controlled = all(control["passed"] for control in controls)
        measured = {
            "baseline": self.rival(spec),
            "effect": effect.value,
            "low": effect.low,
            "high": effect.high,
            "n": effect.n,
            "outcome": decisions.decide(spec.kind, spec.margin, effect, controlled),
        }
        sensitivity = yield from self._sensitivity(spec, controlled)
        return FindingReport(unmeasured.model_copy(update=measured), controls, sensitivity)

    def _lead(
        self, spec: FindingSpec, first: Scores, second: Scores, without: int | None = None
    ) -> Estimate:
        if not (np.isfinite(first).all() and np.isfinite(second).all()):
            raise ValueError(f"A score of the finding {spec.id} is not a finite number.")
        if spec.kind == "identity":
            gaps = first - second
            n = len(gaps) if len(gaps) > 1 else len(self.design.items)
            return Estimate(float(gaps.mean()), float(gaps.min()), float(gaps.max()), n)
        if spec.lower_is_better:
            first, second = second, first
        return self.design.difference(first, second, without)

    def for_positive_control(self, spec: FindingSpec) -> tuple[Self, FindingSpec]:
        """The study and the finding by which the two methods of the control are compared."""
        if not self.control_design:
            return self, spec
        return replace(self, design=self.control_design), replace(spec, lower_is_better=False)

    def _positive(self, spec: FindingSpec) -> Steps[ControlRow]:
        """The test must see a difference that is known to be there."""
        compares = "“{}” against “{}”".format(*spec.control)
        if self.control_design:
            compares += f", in {spec.control_metric}"
        study, spec = self.for_positive_control(spec)
        known = yield from study.effect(spec, spec.control)
        if spec.kind == "identity":
            value: float | None = _widest(known)
            passed = _widest(known) > spec.margin
        else:
            value, passed = known.low, known.low is not None and known.low > 0
        return ControlRow(
            finding=spec.id, control="positive", compares=compares, value=value, passed=passed
        )

    def _negative(self, spec: FindingSpec) -> Steps[ControlRow]:
        """The test must not see a difference that cannot be there."""
        design, limit = self.design, false_alarms.HIGHEST_RATE
        seeds = [*design.seeds, *design.spare_seeds][: false_alarms.MOST_RUNS]
        if spec.kind == "identity":
            afresh = replace(self, book=Scorebook(self.book.scorer))
            first = yield from self.scores(spec.method, seeds[:1])
            again = yield from afresh.scores(spec.method, seeds[:1])
            value, limit = _widest(self._lead(spec, first, again)), spec.margin
            compares = f"“{spec.method}” against itself, computed again"
        elif len(seeds) > 1:
            runs = yield from self.scores(spec.method, seeds)
            value = yield from false_alarms.in_split_runs(design, runs)
            compares = f"{len(seeds)} runs of “{spec.method}”, split into random halves"
        else:
            first = yield from self.scores(spec.method)
            second = yield from self.scores(self.rival(spec))
            value = yield from false_alarms.in_swapped_items(design, first, second)
            compares = f"“{spec.method}” and “{self.rival(spec)}”, swapped at random within items"
        return ControlRow(
            finding=spec.id,
            control="negative",
            compares=compares,
            value=value,
            passed=value <= limit,
        )

    def _sensitivity(self, spec: FindingSpec, controlled: bool) -> Steps[list[SensitivityRow]]:
        """The outcome with one thing changed at a time."""
        rows: list[SensitivityRow] = []

        def add(varies: Variation, change: str, effect: Estimate, times: float = 1) -> None:
            if np.isnan(effect.value):  # such as an AUROC without its only machine text
                return
            margin = times * spec.margin
            rows.append(
                {
                    "finding": spec.id,
                    "varies": varies,
                    "change": change,
                    "margin": margin,
                    "effect": effect.value,
                    "low": effect.low,
                    "high": effect.high,
                    "outcome": decisions.decide(spec.kind, margin, effect, controlled),
                }
            )

        ours = yield from self.scores(spec.method)
        theirs = yield from self.scores(self.rival(spec))
        effect = self._lead(spec, ours, theirs)
        add("margin", "at half the margin", effect, 0.5)
        add("margin", "at twice the margin", effect, 2)
        for name in spec.baselines:
            if name != self.rival(spec):
                other = yield from self.effect(spec, (spec.method, name))
                add("baseline", f"against “{name}”", other)
        for name in spec.variants:
            other = yield from self.effect(spec, (name, self.rival(spec)))
            add("method", f"with “{name}”", other)
        for change, design in self.alternatives.items():
            add("design", change, (yield from replace(self, design=design).effect(spec)))
        for change, pair in self.other_pairs.items():
            add("design", change, (yield from self.effect(spec, pair)))
        if len(self.design.seeds) > 1:
            for i, seed in enumerate(self.design.seeds):
                rest = self._lead(spec, np.delete(ours, i, 0), np.delete(theirs, i, 0))
                add("left out", f"without seed {seed}", rest)
        groups = sorted(set(self.design.groups))
        if spec.kind != "identity" and 1 < len(groups) <= MOST_GROUPS_LEFT_OUT:
            for i, group in enumerate(groups):
                add("left out", f"without {group}", self._lead(spec, ours, theirs, without=i))
        return rows


def roles_in(spec: FindingSpec, references: Sequence[str] = ()) -> dict[str, Role]:
    """A finding's method and baselines, and others for context, each with its role."""
    roles: dict[str, Role] = dict.fromkeys((spec.method, *spec.variants), "paper")
    roles.update(dict.fromkeys(spec.baselines, "baseline"))
    roles.update(dict.fromkeys(references, "reference"))
    return roles


def method_by_method(study: Study, roles: Mapping[str, Role], source: Source) -> Steps[None]:
    """Score the first seed, and show each method as soon as it has its score.

    These partial results have no metrics, and only the tables that every check has. The study's
    book keeps the scores, so the comparison that follows does not compute them again.
    """
    first, rows = study.first_seeds(1), list[MethodRow]()
    for name, role in roles.items():
        label = f"Scoring {name}"
        rows += yield from stage(first.method_rows({name: role}), 0, 0, label)
        tables = FindingTables(methods=rows, controls=[], sensitivity=[], tuning=[])
        so_far = Outcome(metrics=NoMetrics(), tables=tables, data=[source])
        yield Progress(message=label, fraction=0, partial=so_far)


def seed_by_seed(
    study: Study,
    compare: Callable[[Study], Steps[Outcome[_Metrics, _Tables]]],
    start: float,
    end: float,
    noun: str = "Seed",
) -> Steps[Outcome[_Metrics, _Tables]]:
    """Compare on ever more of the seeds, from `start` to `end` of the progress bar.

    Each comparison is shown as a partial result, and the last is returned. The progress messages
    call a seed by the `noun`.
    """
    total = len(study.design.seeds)
    for done in range(1, total + 1):
        label = f"{noun} {done} of {total}"
        before, after = (start + (end - start) * count / total for count in (done - 1, done))
        outcome = yield from stage(compare(study.first_seeds(done)), before, after, label)
        yield Progress(message=label, fraction=after, partial=outcome)
    return outcome


def with_findings(
    outcome: Outcome[_Metrics, _Tables], studies: Mapping[FindingSpec, Study]
) -> Steps[Outcome[_Metrics, _Tables]]:
    """Test each finding by its study, and add all to an outcome, with the studies' tunings."""
    reports: list[FindingReport] = []
    for i, (spec, study) in enumerate(studies.items()):
        label = f"Testing finding {i + 1} of {len(studies)}, with its controls"
        shares = i / len(studies), (i + 1) / len(studies)
        reports.append((yield from stage(study.test(spec), *shares, label)))
    tunings = {id(study.tuning): study.tuning for study in studies.values() if study.tuning}
    tables = {
        **outcome.tables,
        "controls": [row for report in reports for row in report.controls],
        "sensitivity": [row for report in reports for row in report.sensitivity],
        "tuning": [row for tuning in tunings.values() for row in tuning.rows()],
    }
    claims = [report.finding for report in reports]
    return replace(outcome, tables=cast(_Tables, tables), claims=claims)


def _widest(gaps: Estimate) -> float:
    return max(abs(gaps.low or 0), abs(gaps.high or 0))
