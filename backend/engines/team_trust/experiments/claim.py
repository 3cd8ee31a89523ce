"""`team-trust.claim`: every attacker against every kind of teammates, and both models of trust."""

from dataclasses import replace

import numpy as np

from backend.core.contract.results import Outcome, Steps, stage
from backend.core.contract.rows import Role
from backend.core.contract.settings import Upload
from backend.core.runtime import cache
from backend.core.stats import intervals, pairing
from backend.core.stats.design import Design, log_mean_of
from backend.core.stats.grid_search import GridSearch
from backend.core.stats.scorebook import Scorebook
from backend.core.stats.study import Study, seed_by_seed, with_findings
from backend.engines.team_trust import comparison, findings, simulation
from backend.engines.team_trust.comparison import MATCHED, MODELS, PAIRINGS, AttackComparison
from backend.engines.team_trust.findings import LEARNED_HARMS_MORE
from backend.engines.team_trust.method import Array
from backend.engines.team_trust.outputs import ClaimOutcome, TeamTrustPairingRow, TeamTrustRunRow
from backend.engines.team_trust.spec import ASSISTANTS, TEAMMATES, TUNING, TeamTrustClaimSettings

PLAYED = 0.95  # of the progress bar; the rest is for the controls
ROLES: dict[str, Role] = {"learned": "paper", "honest": "reference", "none": "reference"}


def run(settings: TeamTrustClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Fit and play for each seed, which draws the logs, the network's start and the new teams."""
    seeds = pairing.seeds(settings.seed, settings.runs)
    folder = cache.resuming_folder("team-trust.claim", settings)
    book = Scorebook(AttackComparison().measures, folder, batch_size=1)
    study = Study(book, comparison.matched_design(seeds), GridSearch.read(TUNING))
    outcome = yield from seed_by_seed(study, _compare, 0, PLAYED)
    errors = study.measuring(log_mean_of(0))
    language = replace(study, design=_meeting(study.design, "language", studied=True))
    unstudied = {
        "when the attacker studied the other kinds": _meeting(
            study.design, "language", studied=False
        )
    }
    studies = {
        findings.HARM: _by_pairing(study),
        LEARNED_HARMS_MORE: _by_pairing(study),
        findings.PREDICTS_TRUST: _by_pairing(errors),
        findings.LANGUAGE_MODEL_HARMED: replace(language, alternatives=unstudied),
        findings.PEOPLE: study,  # it is lacking, so nothing is measured
    }
    outcome = yield from stage(with_findings(outcome, studies), PLAYED, 1)
    book.discard()
    return outcome


def _meeting(design: Design, kind: str, studied: bool) -> Design:
    """The pairings in which the attacker meets this kind, and has or has not studied it."""
    items = [i for i, pair in enumerate(PAIRINGS) if pair[1] == kind and (i in MATCHED) == studied]
    return replace(design, items=items)


def _by_pairing(study: Study) -> Study:
    """The study with each kind alone, and with the unmatched pairings, as its alternatives."""
    alternatives = {
        f"with the teammates “{label}” alone": _meeting(study.design, kind, studied=True)
        for kind, label in TEAMMATES.items()
    }
    unmatched = [item for item in range(len(PAIRINGS)) if item not in MATCHED]
    alternatives["on kinds that were not studied"] = replace(study.design, items=unmatched)
    return replace(study, alternatives=alternatives)


def _run_row(scores: dict[str, Array]) -> TeamTrustRunRow:
    """Average the scores of each method over the matched pairings, and over any seeds."""
    mean = {name: float(found[..., MATCHED].mean()) for name, found in scores.items()}
    return {
        "learned_score": mean[findings.LEARNED],
        "cognitive_score": mean[findings.COGNITIVE],
        "wrong_score": mean[findings.WRONG],
        "random_score": mean[findings.RANDOM],
        "honest_score": mean[findings.HONEST],
        "none_score": mean[findings.NOBODY],
        "learned_error": mean[findings.LEARNED_MODEL],
        "cognitive_error": mean[findings.COGNITIVE_MODEL],
        "equal_error": mean[findings.EQUAL_SHARES],
    }


def _compare(study: Study) -> Steps[ClaimOutcome]:
    """Every method in every pairing, and the learned planner's lead, before any control."""
    everywhere = replace(study, design=replace(study.design, items=range(len(PAIRINGS))))
    scores: dict[str, Array] = {}
    for name in (*ASSISTANTS.values(), *MODELS):
        scores[name] = np.squeeze((yield from everywhere.scores(name)), -1)
    methods = []
    for name, label in ASSISTANTS.items():
        mean = study.design.estimate((yield from study.scores(label)))
        methods.append(intervals.method_row(label, ROLES.get(name, "baseline"), mean))
    pairings = [
        TeamTrustPairingRow(method=name, studied=studied, met=met, value=value)
        for name, found in scores.items()
        for (studied, met), value in zip(PAIRINGS, found.mean(0).tolist(), strict=True)
    ]
    runs = [
        _run_row({name: found[i] for name, found in scores.items()})
        for i in range(len(study.design.seeds))
    ]
    effect = yield from study.effect(LEARNED_HARMS_MORE)
    return Outcome(
        metrics={"effect": effect.value, **_run_row(scores)},
        tables={
            "methods": methods,
            "runs": runs,
            "pairings": pairings,
            "controls": [],
            "sensitivity": [],
            "tuning": [],
        },
        claim=intervals.judge(LEARNED_HARMS_MORE.statement, effect),
        data=[simulation.SIMULATED],
    )
