"""`npsq.claim`: how often a planted choice takes each score's pick."""

import numpy as np

from backend.core.contract.errors import InputError
from backend.core.contract.results import Outcome, Progress, Source, Steps
from backend.core.contract.rows import Role
from backend.core.contract.settings import Upload
from backend.core.models import language
from backend.core.stats import intervals
from backend.engines.npsq import question_sets
from backend.engines.npsq.audit import QuestionSetAudit
from backend.engines.npsq.outputs import ClaimOutcome, Score
from backend.engines.npsq.settings import SCORES, NpsqBenchmarkSettings, NpsqClaimSettings
from backend.engines.npsq.spec import PAPER

PLANTS = ("simple", "extended")
ROLES: dict[Score, Role] = {
    "npsq": "paper",
    "likelihood": "baseline",
    "normalised": "baseline",
    "pmi": "reference",
}


def run(settings: NpsqClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Swap one wrong choice per question for each plant, on questions drawn at random."""
    dataset = "arc-easy" if settings.size == "full" else "ours"
    questions = yield from question_sets.load(NpsqBenchmarkSettings(dataset=dataset), None)
    if settings.questions > len(questions.entries):
        raise InputError(
            f"This size has only {len(questions.entries)} questions; lower Items (items)."
        )
    order = np.random.default_rng(settings.seed).permutation(len(questions.entries))
    scorer = yield from language.load(settings.model)
    audit = QuestionSetAudit(
        {settings.model: scorer}, ["cloze"], PLANTS, shots=0, seed=settings.seed
    )
    for done in audit.run([questions.entries[i] for i in order[: settings.questions]]):
        outcome = _compare(audit, questions.source, settings) if audit.scored else None
        yield Progress(
            message="Scoring questions", fraction=done / settings.questions, partial=outcome
        )
    if outcome is None:
        raise InputError(f"No question can be scored. {audit.problems[0]['problem']}")
    return outcome


def _compare(audit: QuestionSetAudit, source: Source, settings: NpsqClaimSettings) -> ClaimOutcome:
    # For each score and question, the share of the planted choices that take the pick.
    fooled = {
        score: np.mean([audit.hits(plant, score) for plant in PLANTS], axis=0) for score in SCORES
    }
    baseline = min(fooled["likelihood"], fooled["normalised"], key=np.mean)
    effect = intervals.bootstrap_mean(baseline - fooled["npsq"], settings.seed)
    skipped = sum(problem["skipped"] for problem in audit.problems)
    return Outcome(
        metrics={"effect": effect.value, **audit.metrics()},
        tables={
            "methods": [
                intervals.method_row(
                    SCORES[score], role, intervals.bootstrap_mean(fooled[score], settings.seed)
                )
                for score, role in ROLES.items()
            ],
            "summary": audit.summary(),
        },
        claim=intervals.judge(PAPER.claim.statement, effect),
        notes=[f"Questions that could not be scored: {skipped}."] if skipped else [],
        data=[source],
    )
