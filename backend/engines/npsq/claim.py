"""The claim check: how often a planted choice takes each score's pick."""

import numpy as np

from backend.core.contract.errors import InputError
from backend.core.contract.results import Outcome, Progress, Source, Steps
from backend.core.contract.settings import Upload
from backend.core.models import language
from backend.core.stats import intervals
from backend.engines.npsq import sets
from backend.engines.npsq.audit import Audit
from backend.engines.npsq.settings import SCORES, Benchmark, Check
from backend.engines.npsq.spec import PAPER

PLANTS = ("simple", "extended")
ROLES = {"npsq": "paper", "likelihood": "baseline", "normalised": "baseline", "pmi": "reference"}


def run(settings: Check, upload: Upload | None) -> Steps[Outcome]:
    """Swap one wrong choice per question for each plant, on questions drawn at random."""
    dataset = "arc-easy" if settings.size == "full" else "ours"
    questions = yield from sets.load(Benchmark(dataset=dataset), None)
    if settings.questions > len(questions.entries):
        raise InputError(
            f"This size has only {len(questions.entries)} questions; lower Items (items)."
        )
    order = np.random.default_rng(settings.seed).permutation(len(questions.entries))
    scorer = yield from language.load(settings.model)
    audit = Audit({settings.model: scorer}, ["cloze"], PLANTS, 0, settings.seed)
    for done in audit.run([questions.entries[i] for i in order[: settings.questions]]):
        outcome = _compare(audit, questions.source, settings) if audit.kept else None
        yield Progress(
            message="Scoring questions", fraction=done / settings.questions, partial=outcome
        )
    if outcome is None:
        raise InputError(f"No question can be scored. {audit.problems[0]['problem']}")
    return outcome


def _compare(audit: Audit, source: Source, settings: Check) -> Outcome:
    hits = {key[2:]: found for key, found in audit.hits.items()}
    share = {name: np.mean([hits[name, plant] for plant in PLANTS], axis=0) for name in SCORES}
    sturdier = min(("likelihood", "normalised"), key=lambda name: share[name].mean())
    effect = intervals.bootstrap_mean(share[sturdier] - share["npsq"], settings.seed)
    skipped = sum(problem["skipped"] for problem in audit.problems)
    return Outcome(
        metrics={"effect": effect.value}
        | {f"{measure}_{name}": np.mean(found) for (name, measure), found in hits.items()},
        tables={
            "methods": [
                intervals.method_row(
                    SCORES[n], role, intervals.bootstrap_mean(share[n], settings.seed)
                )
                for n, role in ROLES.items()
            ],
            "summary": audit.summary(),
        },
        claim=intervals.judge(PAPER.claim.statement, effect),
        notes=[f"Questions that could not be scored: {skipped}."] * bool(skipped),
        data=[source],
    )
