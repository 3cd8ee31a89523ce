"""`align-sam.claim`: the registered findings, on wrong labels, few digits and agreeing batches."""

from dataclasses import replace

from backend.core.contract.results import Outcome, Steps, stage
from backend.core.contract.rows import Role
from backend.core.contract.settings import Upload
from backend.core.data import labelled
from backend.core.runtime import cache
from backend.core.stats import intervals, pairing
from backend.core.stats.design import mean_of
from backend.core.stats.grid_search import GridSearch
from backend.core.stats.scorebook import Scorebook
from backend.core.stats.study import Study, method_by_method, seed_by_seed, with_findings
from backend.engines.align_sam import comparison, findings
from backend.engines.align_sam.findings import (
    ALIGN,
    CLEAN_SGD,
    NOISY,
    PAPERS_ALIGN,
    SAME_PUSH,
    SAME_RADIUS,
    SGD,
    TUNED_SAM,
)
from backend.engines.align_sam.outputs import AlignSamRunRow, ClaimOutcome
from backend.engines.align_sam.spec import SAM, TUNING, AlignSamClaimSettings

ROLES: dict[str, Role] = {
    ALIGN: "paper",
    TUNED_SAM: "baseline",
    PAPERS_ALIGN: "paper",
    SAME_RADIUS: "baseline",
    SAME_PUSH: "baseline",
    SGD: "baseline",
    CLEAN_SGD: "reference",
}
NOISY_END, SCARCE_END = 0.55, 0.75  # where these parts of the progress bar end


def run(settings: AlignSamClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Train on wrong labels seed by seed, then on few digits, and then test each finding."""
    tuning = GridSearch.read(TUNING)
    methods = comparison.OptimiserComparison(settings.length, tuning)
    book = Scorebook(methods.measures, cache.resuming_folder("align-sam.claim", settings))
    design = comparison.on_digits(pairing.seeds(settings.seed, settings.runs))
    design = replace(design, spare_seeds=pairing.spare_seeds(settings.seed, settings.runs))
    study = Study(book, design, tuning)
    yield from method_by_method(study, ROLES, labelled.DIGITS)
    outcome = yield from seed_by_seed(study, _compare, 0, NOISY_END)

    scarce = study.methods(findings.SCARCE)
    outcome.tables["scarce"] = yield from stage(scarce, NOISY_END, SCARCE_END, "Few digits")
    agreement = replace(
        study,
        design=replace(design, fresh_items=True, metric=mean_of(comparison.AGREEMENT)),
        other_pairs={
            "against an equally long push": (PAPERS_ALIGN, SAME_PUSH),
            "when both are tuned": (ALIGN, TUNED_SAM),
        },
    )
    agreeing = agreement.methods(findings.AGREEMENT, (SAME_PUSH, TUNED_SAM, SGD))
    outcome.tables["agreement"] = yield from stage(agreeing, SCARCE_END, SCARCE_END)

    studies = dict.fromkeys(findings.FINDINGS, study) | {findings.AGREEMENT: agreement}
    if settings.size == "full":  # these take trainings of their own
        gentle = {"at the authors' radius of 0.1": (findings.GENTLE_ALIGN, findings.GENTLE_SAM)}
        alike = {"at the same radius": (findings.SCARCE_ALIGN, findings.SCARCE_SAME_RADIUS)}
        studies[findings.EQUAL_RADIUS] = replace(study, other_pairs=gentle)
        studies[findings.SCARCE] = replace(study, other_pairs=alike)
    outcome = yield from stage(with_findings(outcome, studies), SCARCE_END, 1)
    book.discard()
    return outcome


def _compare(study: Study) -> Steps[ClaimOutcome]:
    """Every optimiser's accuracy under label noise, before any control."""
    methods = yield from study.method_rows(ROLES)
    means, by_seed = {row["method"]: row["value"] for row in methods}, {}
    for name in means:
        by_seed[name] = (yield from study.scores(name))[..., comparison.RIGHT].mean(1).tolist()
    runs: list[AlignSamRunRow] = [
        {
            ALIGN: by_seed[ALIGN][i],
            SAM: by_seed[SAME_RADIUS][i],
            SGD: by_seed[SGD][i],
            TUNED_SAM: by_seed[TUNED_SAM][i],
            CLEAN_SGD: by_seed[CLEAN_SGD][i],
        }
        for i in range(len(study.design.seeds))
    ]
    effect = yield from study.effect(NOISY)
    return Outcome(
        metrics={
            "effect": effect.value,
            "align": means[ALIGN],
            "sam": means[SAME_RADIUS],
            "sgd": means[SGD],
            "tuned_sam": means[TUNED_SAM],
            "clean": means[CLEAN_SGD],
        },
        tables={
            "methods": methods,
            "runs": runs,
            "scarce": [],
            "agreement": [],
            "controls": [],
            "sensitivity": [],
            "tuning": [],
        },
        claim=intervals.judge(NOISY.statement, effect),
        data=[labelled.DIGITS],
    )
