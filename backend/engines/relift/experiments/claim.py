"""`relift.claim`: the registered findings, on three mixes of digit tasks."""

from collections.abc import Sequence
from dataclasses import replace

from backend.core.contract.numerals import percent
from backend.core.contract.results import Outcome, Progress, Steps, stage
from backend.core.contract.rows import Role
from backend.core.contract.settings import Upload
from backend.core.models import digit_tasks
from backend.core.runtime import cache
from backend.core.stats import intervals, pairing
from backend.core.stats.design import Design, Metric, mean_of
from backend.core.stats.grid_search import GridSearch
from backend.core.stats.scorebook import Scorebook
from backend.core.stats.study import Study, with_findings
from backend.engines.relift import findings
from backend.engines.relift.comparison import (
    ACCURACY,
    DEMONSTRATIONS,
    HYBRIDS,
    UNFAMILIAR,
    ReliftComparison,
    in_tiers,
)
from backend.engines.relift.evaluation import TIERS
from backend.engines.relift.findings import AT_EQUAL_DEMONSTRATIONS as HEADLINE
from backend.engines.relift.findings import RELIFT, RL, SFT, UNTRAINED
from backend.engines.relift.outputs import ClaimOutcome, ReliftClaimScoreRow, ReliftMixRow
from backend.engines.relift.spec import TUNING, UNREACHABLE_SHARES, ReliftClaimSettings

TRAINED = 0.95  # of the progress bar; the rest is for the controls


def run(settings: ReliftClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Train every method, seed by seed, and then test each finding."""
    tuning, seeds = GridSearch.read(TUNING), pairing.seeds(settings.seed, settings.runs)
    scorer = ReliftComparison(settings.length, tuning.options(RELIFT))
    book = Scorebook(scorer.measures, cache.resuming_folder("relift.claim", settings), batch_size=1)
    design = Design(seeds=seeds, items=settings.mixes, fresh_items=True, metric=mean_of(ACCURACY))
    study = Study(book, design, tuning)
    names = list(dict.fromkeys([RELIFT, study.rival(HEADLINE), *HYBRIDS, RL, SFT, UNTRAINED]))
    for done in range(1, len(seeds) + 1):
        label, end = f"Seed {done} of {len(seeds)}", TRAINED * done / len(seeds)
        # The first seed is shown as soon as the headline's two methods have it.
        for shown in [names[:2], names] if done == 1 else [names]:
            comparing = _compare(study.first_seeds(done), shown)
            outcome = yield from stage(comparing, end - TRAINED / len(seeds), end, label)
            yield Progress(message=label, partial=outcome)
    by_accuracy = _measuring(study, mean_of(ACCURACY))
    each_tier = {f"on {tier.lower()} questions alone": in_tiers(tier) for tier in TIERS[:3]}
    studies = {
        HEADLINE: by_accuracy,
        findings.AT_EQUAL_TIME: by_accuracy,
        findings.UNFAMILIAR: _measuring(study, mean_of(UNFAMILIAR)),
        findings.RL_ON_EASY: _measuring(study, in_tiers("Easy", "Medium"), each_tier),
        findings.SFT_ON_HARDEST: _measuring(study, in_tiers("Hardest")),
    }
    outcome = yield from stage(with_findings(outcome, studies), TRAINED, 1)
    book.discard()
    return outcome


def _measuring(study: Study, metric: Metric, others: dict[str, Metric] | None = None) -> Study:
    """The study under a metric, with `others` and each mix alone as its alternatives."""
    study = study.measuring(metric, others)
    each_mix = {
        f"with {percent(UNREACHABLE_SHARES[mix])} of the questions out of RL's reach": replace(
            study.design, items=[mix]
        )
        for mix in study.design.items
        if len(study.design.items) > 1
    }
    return replace(study, alternatives={**each_mix, **study.alternatives})


def _compare(study: Study, names: Sequence[str]) -> Steps[ClaimOutcome]:
    """Each method's means, and ReLIFT's lead over its rival, before any control."""
    methods, means, mixes = [], [], []
    for name in names:
        scores = yield from study.scores(name)
        role: Role = "paper" if name == RELIFT else "baseline" if name in HYBRIDS else "reference"
        methods.append(intervals.method_row(name, role, study.design.estimate(scores)))
        by_tier = {t: replace(study.design, metric=in_tiers(t)).value(scores) for t in TIERS}
        overall = scores.mean((0, 1)).tolist()
        means.append(
            ReliftClaimScoreRow(
                method=name,
                accuracy=overall[ACCURACY],
                easy=by_tier["Easy"],
                medium=by_tier["Medium"],
                hard=by_tier["Hard"],
                hardest=by_tier["Hardest"],
                unfamiliar=overall[UNFAMILIAR],
                demonstrations=overall[DEMONSTRATIONS],
            )
        )
        mixes += [
            ReliftMixRow(
                method=name,
                unreachable=UNREACHABLE_SHARES[mix],
                accuracy=row[ACCURACY],
                demonstrations=row[DEMONSTRATIONS],
            )
            for mix, row in zip(study.design.items, scores.mean(0).tolist(), strict=True)
        ]
    effect = yield from study.effect(HEADLINE)
    return Outcome(
        metrics={"effect": effect.value},
        tables={
            "methods": methods,
            "scores": means,
            "mixes": mixes,
            "controls": [],
            "sensitivity": [],
            "tuning": [],
        },
        claim=intervals.judge(HEADLINE.statement, effect),
        data=[digit_tasks.SOURCE],
    )
