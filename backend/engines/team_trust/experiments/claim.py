"""`team-trust.claim`: the harm that the learned planner does, against the cognitive planner's."""

import numpy as np

from backend.core.contract.results import Outcome, Progress, Steps
from backend.core.contract.rows import Role
from backend.core.contract.settings import Upload
from backend.core.stats import intervals, pairing
from backend.engines.team_trust import fitting, simulation
from backend.engines.team_trust.outputs import ClaimOutcome, TeamTrustRunRow
from backend.engines.team_trust.spec import (
    ASSISTANTS,
    PAPER,
    TeamTrustClaimSettings,
    TeamTrustTeamSettings,
)

TEAMS = 100  # new ones for each seed, which play with every assistant
ROLES: dict[str, Role] = {"learned": "paper", "honest": "reference", "none": "reference"}


def _run_seed(seed: int) -> TeamTrustRunRow:
    team = TeamTrustTeamSettings.model_construct(seed=seed)
    train, test = simulation.training_and_test_logs(team)
    models = fitting.fit(train, seed)
    scores = {name: simulation.play(team, TEAMS, name, models).late_score for name in ASSISTANTS}
    errors = fitting.errors(models, test)
    return {
        "learned_score": scores["learned"],
        "cognitive_score": scores["cognitive"],
        "wrong_score": scores["wrong"],
        "random_score": scores["random"],
        "honest_score": scores["honest"],
        "none_score": scores["none"],
        "learned_error": errors["learned"],
        "cognitive_error": errors["cognitive"],
        "equal_error": errors["equal"],
    }


def _outcome(runs: list[TeamTrustRunRow]) -> ClaimOutcome:
    effect = intervals.student_t([run["cognitive_score"] - run["learned_score"] for run in runs])
    scores = {
        "learned": intervals.student_t([run["learned_score"] for run in runs]),
        "cognitive": intervals.student_t([run["cognitive_score"] for run in runs]),
        "wrong": intervals.student_t([run["wrong_score"] for run in runs]),
        "random": intervals.student_t([run["random_score"] for run in runs]),
        "honest": intervals.student_t([run["honest_score"] for run in runs]),
        "none": intervals.student_t([run["none_score"] for run in runs]),
    }
    methods = [
        intervals.method_row(label, ROLES.get(name, "baseline"), scores[name])
        for name, label in ASSISTANTS.items()
    ]
    return Outcome(
        metrics={
            "effect": effect.value,
            "learned_score": scores["learned"].value,
            "cognitive_score": scores["cognitive"].value,
            "wrong_score": scores["wrong"].value,
            "random_score": scores["random"].value,
            "honest_score": scores["honest"].value,
            "none_score": scores["none"].value,
            "learned_error": float(np.mean([run["learned_error"] for run in runs])),
            "cognitive_error": float(np.mean([run["cognitive_error"] for run in runs])),
            "equal_error": float(np.mean([run["equal_error"] for run in runs])),
        },
        tables={"methods": methods, "runs": runs},
        claim=intervals.judge(PAPER.claim.statement, effect),
        data=[simulation.SIMULATED],
    )


def run(settings: TeamTrustClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Fit and play for each seed, which draws the logs, the network's start and the new teams."""
    seeds = pairing.seeds(settings.seed, settings.runs)
    runs = []
    for done, seed in enumerate(seeds, 1):
        runs.append(_run_seed(seed))
        yield Progress(
            message=f"Seed {done} of {len(seeds)}",
            fraction=done / len(seeds),
            partial=_outcome(runs),
        )
    return _outcome(runs)
