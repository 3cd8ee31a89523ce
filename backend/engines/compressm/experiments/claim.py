"""`compressm.claim`: the registered findings, on accuracy, on time and on a selective layer."""

from dataclasses import replace

import numpy as np

from backend.core.contract.results import Outcome, Steps, stage
from backend.core.contract.rows import MethodRow, Role
from backend.core.contract.settings import Upload
from backend.core.data import labelled
from backend.core.runtime import cache
from backend.core.stats import intervals, pairing
from backend.core.stats.design import log_mean_of, mean_of
from backend.core.stats.grid_search import GridSearch
from backend.core.stats.scorebook import Scorebook
from backend.core.stats.study import Study, method_by_method, roles_in, seed_by_seed, with_findings
from backend.engines.compressm import findings, scoring
from backend.engines.compressm.comparison import accuracy_metrics
from backend.engines.compressm.findings import AFTER, BEATS_SMALL, FULL, SELECTIVE, SHRUNK, SMALL
from backend.engines.compressm.outputs import ClaimOutcome, CompressmSeedRow
from backend.engines.compressm.scoring import CONVOLUTION_SECONDS, RIGHT, STATES, STEPWISE_SECONDS
from backend.engines.compressm.spec import RATE, TUNING, CompressmClaimSettings

FULL_SIZE_SEEDS, SELECTIVE_SEEDS, BEST_SEEDS = 20, 20, 3
SHOWN_FOR_CONTEXT: dict[str, Role] = {AFTER: "baseline", FULL: "reference"}
PLAIN_END, SELECTIVE_END = 0.65, 0.95  # where these parts of the progress bar end


def run(settings: CompressmClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Train seed by seed, then with the selective layer, and then test each finding."""
    tuning = GridSearch.read(TUNING)
    rates = {trial.method: tuning.options(trial.method)[RATE] for trial in tuning.trials}
    scorer = scoring.SizeScorer(settings.length, rates)
    book = Scorebook(scorer.measures, cache.resuming_folder("compressm.claim", settings))
    design = scoring.on_digits(pairing.seeds(settings.seed, settings.runs))
    design = replace(design, spare_seeds=pairing.spare_seeds(settings.seed, settings.runs))
    study = Study(book, design, tuning)
    yield from method_by_method(study, roles_in(BEATS_SMALL) | SHOWN_FOR_CONTEXT, labelled.DIGITS)
    outcome = yield from seed_by_seed(study, _compare, 0, PLAIN_END)

    with_full = study.first_seeds(FULL_SIZE_SEEDS)
    timed = replace(with_full, design=replace(with_full.design, fresh_items=True))
    seconds = timed.measuring(mean_of(STEPWISE_SECONDS))
    outcome.tables["seconds"] = yield from seconds.methods(findings.FASTER, [SMALL])
    selective = study.first_seeds(SELECTIVE_SEEDS)
    training = selective.methods(
        findings.SELECTIVE_BEATS_SMALL, [SELECTIVE[AFTER], SELECTIVE[FULL]]
    )
    outcome.tables["selective"] = yield from stage(training, PLAIN_END, SELECTIVE_END)

    studies = {
        BEATS_SMALL: study,
        findings.MATCHES_FULL: replace(
            with_full, other_pairs={"for the model that starts small": (SMALL, FULL)}
        ),
        findings.FASTER: timed.measuring(
            log_mean_of(STEPWISE_SECONDS), {"as a convolution": log_mean_of(CONVOLUTION_SECONDS)}
        ),
        findings.SELECTIVE_BEATS_SMALL: replace(
            selective, other_pairs={"against the full size": (SELECTIVE[SHRUNK], SELECTIVE[FULL])}
        ),
    }
    outcome = yield from stage(with_findings(outcome, studies), SELECTIVE_END, 1)
    book.discard()
    return outcome


def _best_seeds(name: str, accuracies: list[float]) -> MethodRow:
    """The mean of the best seeds, as the authors' script reports it. It has no interval."""
    best = float(np.mean(sorted(accuracies)[-BEST_SEEDS:]))
    return MethodRow(method=name, role="reference", value=best, low=None, high=None)


def _compare(study: Study) -> Steps[ClaimOutcome]:
    """Each size's accuracy, and the lead over starting small, before any control."""
    with_full = study.first_seeds(FULL_SIZE_SEEDS)
    methods = yield from study.methods(BEATS_SMALL)
    methods += yield from with_full.method_rows(SHOWN_FOR_CONTEXT)
    by_seed = {}
    for name, source in ((SHRUNK, study), (SMALL, study), (AFTER, with_full), (FULL, with_full)):
        by_seed[name] = (yield from source.scores(name))[..., RIGHT].mean(1).tolist()
    states = (yield from study.scores(SHRUNK))[:, 0, STATES]
    runs: list[CompressmSeedRow] = [
        {"CompreSSM": shrunk, "Small from the start": small, "states": int(count)}
        for shrunk, small, count in zip(by_seed[SHRUNK], by_seed[SMALL], states, strict=True)
    ]
    for row, full, after in zip(runs, by_seed[FULL], by_seed[AFTER], strict=False):
        row["Full size"], row["Cut afterwards"] = full, after
    effect = yield from study.effect(BEATS_SMALL)
    return Outcome(
        metrics={
            "effect": effect.value,
            **accuracy_metrics({row["method"]: row["value"] for row in methods}),
            "states": float(states.mean()),
        },
        tables={
            "methods": methods,
            "runs": runs,
            "best": [_best_seeds(name, by_seed[name]) for name in (SHRUNK, SMALL, FULL)],
            "seconds": [],
            "selective": [],
            "controls": [],
            "sensitivity": [],
            "tuning": [],
        },
        claim=intervals.judge(BEATS_SMALL.statement, effect),
        data=[labelled.DIGITS],
    )
