"""`concm.claim`: ConCM's harmonic accuracy against a fixed structure's, seed by seed."""

import numpy as np

from backend.core.contract.results import Outcome, Progress, Source, Steps
from backend.core.contract.settings import Upload
from backend.core.stats import pairing
from backend.engines.concm import feature_sets, incremental
from backend.engines.concm.outputs import ClaimOutcome, ConcmAccuracies, ConcmClaimMetrics
from backend.engines.concm.spec import FIXED, PAPER, PLAIN, ConcmClaimSettings, ConcmShotSettings


def _outcome(runs: list[ConcmAccuracies], source: Source) -> ClaimOutcome:
    scores = {
        name: [run[harmonic] for run in runs]
        for name, (harmonic, _, _) in incremental.METRICS.items()
        if harmonic in runs[0]
    }
    claim, methods = pairing.compare(PAPER.claim.statement, scores, [PLAIN])
    metrics: ConcmClaimMetrics = {"effect": claim.effect}
    for name in scores:
        for metric in incremental.METRICS[name]:
            metrics[metric] = float(np.mean([run[metric] for run in runs]))
    return Outcome(
        metrics=metrics, tables={"methods": methods, "runs": runs}, claim=claim, data=[source]
    )


def run(settings: ConcmClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Run every method on each seed, which draws shots, weights, fixed targets and samples."""
    features = yield from feature_sets.load(use_cifar=settings.size == "full")
    seeds = pairing.seeds(settings.seed, settings.runs)
    runs: list[ConcmAccuracies] = []
    for done, seed in enumerate(seeds):
        message, fraction = f"Seed {done + 1} of {len(seeds)}", done / len(seeds)
        # These are not validated, because a claim's seeds may lie beyond a visitor's range.
        defaults = ConcmShotSettings.model_construct(seed=seed)
        for rows in incremental.compare_methods(features, defaults, incremental.METRICS):
            partial = None
            if done == 0 and rows[-1]["method"] == FIXED and rows[-1]["stage"]:
                partial = _outcome([incremental.summary(rows)], features.source)  # a first picture
            yield Progress(message=message, fraction=fraction, partial=partial)
        runs.append(incremental.summary(rows))
        yield Progress(message=message, fraction=fraction, partial=_outcome(runs, features.source))
    return _outcome(runs, features.source)
