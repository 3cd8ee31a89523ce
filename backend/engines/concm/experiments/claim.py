"""`concm.claim`: the registered findings, on harmonic accuracy and on new classes' means."""

from dataclasses import replace

import numpy as np

from backend.core.contract.results import Outcome, Source, Steps, stage
from backend.core.contract.settings import Upload
from backend.core.models import hub
from backend.core.runtime import cache
from backend.core.stats import intervals, pairing
from backend.core.stats.design import Scores, mean_of
from backend.core.stats.grid_search import GridSearch
from backend.core.stats.scorebook import Scorebook
from backend.core.stats.study import Study, seed_by_seed, with_findings
from backend.engines.concm import comparison, feature_sets, findings, incremental
from backend.engines.concm.findings import BEATS_FIXED, CONCM, NEARER_MEANS, ON_RESNET
from backend.engines.concm.outputs import ClaimOutcome, ConcmAccuracies
from backend.engines.concm.spec import TUNING, ConcmClaimSettings

FEATURES_END, RUNS_END = 0.3, 0.9  # where these parts of the progress bar end


def run(settings: ConcmClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Run every method on each seed, which draws the order of classes, shots and weights."""
    start = FEATURES_END if settings.size == "full" else 0
    if settings.size == "full":
        features = yield from stage(feature_sets.cifar_features(), 0, start / 2)
        resnet = yield from stage(feature_sets.cifar_features(hub.RESNET50), start / 2, start)
    else:
        features, resnet = feature_sets.creature_features(), None
    methods = comparison.IncrementalComparison(features, resnet)
    seeds = pairing.seeds(settings.seed, settings.runs)
    book = Scorebook(methods.accuracies, folder := cache.resuming_folder("concm.claim", settings))
    # The tuning's pictures are training pictures, with the same numbers.
    study = Study(book, comparison.on_pictures(seeds), GridSearch.read(TUNING).for_other_data())
    means = Study(
        Scorebook(methods.mean_errors, folder and folder / "means"),
        comparison.on_new_classes(seeds, features),
        other_pairs={
            "against drawing towards like classes": (findings.CALIBRATED_MEAN, findings.SHRUNK_MEAN)
        },
    )

    def compare(so_far: Study) -> Steps[ClaimOutcome]:
        """All that a seed's base stage is needed for, before the next seed replaces it."""
        outcome = yield from _accuracies(so_far, features.source)
        errors = means.first_seeds(len(so_far.design.seeds)).measuring(mean_of(0))
        others = (findings.SHRUNK_MEAN, findings.TEN_SHOTS_MEAN)
        outcome.tables["means"] = yield from errors.methods(NEARER_MEANS, others)
        if resnet:
            outcome.tables["resnet"] = yield from so_far.method_rows(
                {label: "paper" if n == CONCM else "baseline" for n, label in ON_RESNET.items()}
            )
        return outcome

    outcome = yield from seed_by_seed(study, compare, start, RUNS_END)
    studies = dict.fromkeys(findings.FINDINGS, study) | {NEARER_MEANS: means}
    for spec in studies:
        if resnet and spec is not NEARER_MEANS:
            pair = ON_RESNET[CONCM], ON_RESNET[spec.baselines[0]]
            studies[spec] = replace(study, other_pairs={"with ResNet-50's features": pair})
    outcome = yield from stage(with_findings(outcome, studies), RUNS_END, 1)
    book.discard()
    return outcome


def _summary(scores: dict[str, Scores], seeds: slice) -> ConcmAccuracies:
    """Each method's harmonic accuracy and its last other accuracies, as means over these seeds."""
    summary: ConcmAccuracies = {}
    for name, (harmonic, base, novel) in incremental.METRICS.items():
        found = scores[name][seeds]
        everything = np.ones((1, found.shape[1]))
        summary[harmonic] = float(comparison.harmonic_accuracy(found, everything).mean())
        summary[base], summary[novel] = found[:, :, -1].mean((0, 1)).tolist()
    return summary


def _accuracies(study: Study, source: Source) -> Steps[ClaimOutcome]:
    """Every method's accuracies, and ConCM's lead over the fixed structure, before any control."""
    rivals = (findings.FIXED, findings.MATCHED, findings.CALIBRATED, findings.FAVOURED)
    methods = yield from study.methods(replace(BEATS_FIXED, baselines=rivals), [findings.PLAIN])
    scores = {}
    for name in incremental.METRICS:
        scores[name] = yield from study.scores(name)
    effect = yield from study.effect(BEATS_FIXED)
    return Outcome(
        metrics={"effect": effect.value, **_summary(scores, slice(None))},
        tables={
            "methods": methods,
            "runs": [_summary(scores, slice(i, i + 1)) for i in range(len(study.design.seeds))],
            "means": [],
            "resnet": [],
            "controls": [],
            "sensitivity": [],
            "tuning": [],
        },
        claim=intervals.judge(BEATS_FIXED.statement, effect),
        data=[source],
    )
