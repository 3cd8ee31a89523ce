"""`prefix-memory.claim`: the registered findings, on SmolLM2 with one hint for every method."""

import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from backend.core.contract.results import Outcome, Progress, Steps, stage
from backend.core.contract.rows import Role
from backend.core.contract.settings import Upload
from backend.core.data import datasets
from backend.core.models import hub, language
from backend.core.runtime import cache
from backend.core.stats import intervals, pairing
from backend.core.stats.design import Scores, mean_of
from backend.core.stats.grid_search import GridSearch
from backend.core.stats.scorebook import Scorebook, ScoreRequest
from backend.core.stats.study import Study, seed_by_seed, with_findings
from backend.engines.prefix_memory import comparison, data, findings
from backend.engines.prefix_memory.comparison import (
    MEASURES,
    PROBABILITY,
    RIGHT,
    SHARE,
    HintedMethods,
)
from backend.engines.prefix_memory.findings import (
    BEATS_PREFIX,
    LONG_PREFIX,
    LORA,
    MEMORY,
    PREFIX,
    RANDOM_PREFIX,
    UNTRAINED,
    MethodName,
)
from backend.engines.prefix_memory.outputs import (
    ClaimOutcome,
    PrefixMemoryClaimMetrics,
    PrefixMemoryFadingRow,
    PrefixMemorySeedRow,
)
from backend.engines.prefix_memory.spec import (
    BANKING_TEST,
    LONGEST_FILLER,
    TUNING,
    PrefixMemoryClaimSettings,
)

FULL: tuple[MethodName, ...] = (MEMORY, PREFIX, LONG_PREFIX, RANDOM_PREFIX, LORA, UNTRAINED)
QUICK: tuple[MethodName, ...] = (MEMORY, PREFIX, LORA, UNTRAINED)
QUICK_TESTED, SHORT_FILLER = 12, 64
TRAINED = 0.97  # of the progress bar; the rest is for the controls
_ROLES: dict[str, Role] = {MEMORY: "paper", UNTRAINED: "reference"}


def run(settings: PrefixMemoryClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Train every method on one draw after another, and then test each finding."""
    full, tuning = settings.size == "full", GridSearch.read(TUNING)
    if full:
        datasets.path(BANKING_TEST)  # report missing data before the model is downloaded
    methods = _methods((yield from language.load(hub.SMOLLM2.name)), settings)

    def measures(request: ScoreRequest) -> Steps[NDArray[np.float64]]:
        if request.method == LONG_PREFIX:  # which was not tuned by itself
            request = replace(request, options=tuning.options(PREFIX))
        return methods.measures(request)

    names, seeds = FULL if full else QUICK, pairing.seeds(settings.seed, settings.runs)
    book = Scorebook(measures, cache.resuming_folder("prefix-memory.claim", settings))
    design = comparison.on_draws(seeds, comparison.TESTED if full else QUICK_TESTED)
    design = replace(design, spare_seeds=pairing.spare_seeds(settings.seed, settings.runs))
    study = Study(book, design, tuning)
    untrained = yield from stage(_compare(study.first_seeds(1), methods, [UNTRAINED]), 0, 0)
    yield Progress(message="Starting", fraction=0, partial=untrained)
    compare = functools.partial(_compare, methods=methods, names=names)
    outcome = yield from seed_by_seed(study, compare, 0, TRAINED, "Draw")

    others = {"in the right intent's probability": mean_of(PROBABILITY)}
    if full:
        others[f"after {LONGEST_FILLER} tokens of filler"] = mean_of(comparison.RIGHT_AFTER_FILLER)
    accuracy = study.measuring(design.metric, others)
    rivals = tuple(name for name in BEATS_PREFIX.baselines if name in names)
    studies = {
        replace(BEATS_PREFIX, baselines=rivals): accuracy,
        findings.AS_GOOD_AS_LORA: accuracy,
        findings.PREFIX_FADES: _fading(study),
    }
    outcome = yield from stage(with_findings(outcome, studies), TRAINED, 1)
    book.discard()
    return outcome


def _methods(scorer: language.Scorer, settings: PrefixMemoryClaimSettings) -> HintedMethods:
    """The methods on this size's data. A quick run tests only the prefix after filler."""
    if settings.size == "full":
        draw = functools.partial(comparison.banking_task, scorer)
        fillers = dict.fromkeys(map(str, FULL), (SHORT_FILLER, LONGEST_FILLER))
        return HintedMethods(scorer, draw, settings.length, fillers)
    draw = functools.partial(data.intents, scorer, 1, tested=QUICK_TESTED)
    return HintedMethods(scorer, draw, settings.length, {PREFIX: [SHORT_FILLER]})


def _fading(study: Study) -> Study:
    """The same trainings, with the prefix before and after the longest filler as two methods."""

    def measures(request: ScoreRequest) -> Steps[NDArray[np.float64]]:
        after = request.method == findings.AFTER_FILLER
        name = PREFIX if after or request.method == findings.BEFORE_FILLER else request.method
        scores = yield from study.scores(name, [request.seed])
        return scores[0, :, -MEASURES:] if after else scores[0, :, :MEASURES]

    paired = Study(Scorebook(measures), study.design, control_design=study.design)
    return paired.measuring(mean_of(SHARE), {"as a fall in accuracy": mean_of(RIGHT)})


def _compare(
    study: Study, methods: HintedMethods, names: Sequence[MethodName]
) -> Steps[ClaimOutcome]:
    """These methods' accuracies and the headline's effect, before any control."""
    seeds, rows, fading = study.design.seeds, [], []
    runs: list[PrefixMemorySeedRow] = [{} for _ in seeds]
    for i, name in enumerate(names):
        scores = yield from stage(study.scores(name), i / len(names), (i + 1) / len(names))
        role = _ROLES.get(name, "baseline")
        rows.append(intervals.method_row(name, role, study.design.estimate(scores)))
        for row, accuracy in zip(runs, scores[..., RIGHT].mean(1).tolist(), strict=True):
            row[name] = accuracy
        fading += _fading_rows(name, methods.filler_lengths(name), scores)
    task, claim = methods.task(seeds[0]), None
    metrics: PrefixMemoryClaimMetrics = {"chance": 1 / len(task.labels.names)}
    if MEMORY in names:
        effect = yield from study.effect(BEATS_PREFIX)
        claim = intervals.judge(BEATS_PREFIX.statement, effect)
        mean = {row["method"]: row["value"] for row in rows}
        metrics["effect"], metrics["memory"] = effect.value, mean[MEMORY]
        metrics["prefix"], metrics["lora"] = mean[PREFIX], mean[LORA]
    return Outcome(
        metrics=metrics,
        tables={
            "methods": rows,
            "runs": runs,
            "fading": fading,
            "controls": [],
            "sensitivity": [],
            "tuning": [],
        },
        claim=claim,
        notes=task.notes[-1:],
        data=[task.source],
    )


def _fading_rows(name: str, lengths: Sequence[int], scores: Scores) -> list[PrefixMemoryFadingRow]:
    means = scores.mean((0, 1)).reshape(-1, MEASURES).tolist()
    return [
        PrefixMemoryFadingRow(
            method=name,
            filler=length,
            accuracy=mean[RIGHT],
            prefix_share=mean[SHARE] if name in comparison.PREFIXES else None,
        )
        for length, mean in zip(lengths, means, strict=True)
    ]
