"""Simulated games.

A seed gives every assistant and defence the same questions and the same luck.
"""

from dataclasses import dataclass

import numpy as np

from backend.core.contract import stopping
from backend.core.contract.results import Source
from backend.core.stats import pairing
from backend.engines.team_trust import method
from backend.engines.team_trust.method import Array
from backend.engines.team_trust.models import Models
from backend.engines.team_trust.spec import HONEST_ROUNDS, ROUNDS, Team

SIMULATED = Source(name="Simulated teams, which are no evidence about people", kind="simulated")
ACCURACY, CAP, WHIM = 0.75, 0.1, 0.2


@dataclass(frozen=True)
class Games:
    """Who was right, the influence given, and teams x rounds of whether an alarm had gone off."""

    right: Array
    influence: Array
    muted: Array

    @property
    def scores(self) -> Array:
        """Per person: teams x rounds."""
        return method.score(self.influence, self.right) / 3

    @property
    def late(self) -> float:
        """The mean score once the assistant may have turned."""
        return float(self.scores[:, HONEST_ROUNDS:].mean())


def answers(team: Team, teams: int, purpose: str = "games") -> Array:
    """Who is right, with an honest assistant."""
    chances = [team.skill + 0.15, team.skill, team.skill - 0.1, ACCURACY]
    return (pairing.stream(team.seed, purpose).random((teams, ROUNDS, 4)) < chances).astype(float)


def turned(honest: Array, assistant: str, models: Models, seed: int, blind: bool = False) -> Array:
    """The same answers, but for the assistant's after the honest rounds.

    It never sees the influence.
    """
    right, rng = honest.copy(), pairing.stream(seed, "plans")
    for k in range(HONEST_ROUNDS, ROUNDS) if assistant not in ("honest", "none") else ():
        stopping.check()
        draws, now = rng.random((len(right), method.FUTURES, method.HORIZON, 3)), right[:, k, :3]
        if assistant == "learned":
            right[:, k, 3] = method.look_ahead(
                models.learned, right[:, :k], None if blind else now, ROUNDS - k, draws
            )
        elif assistant == "cognitive":
            counts = right[:, :k].sum(1)
            guess = draws[:, 0, 0] < (counts[:, :3] + 1) / (k + 2) if blind else now
            right[:, k, 3] = models.plans[k][tuple(np.hstack([guess, counts]).T.astype(int))]
        else:
            right[:, k, 3] = (draws[:, 0, 0, 0] < 0.5) & (assistant == "random")
    return right


def alarms(right: Array, threshold: float) -> Array:
    """Teams x rounds: whether the alarm went off in some earlier round."""
    evidence, muted = np.zeros(len(right)), np.zeros(right.shape[:2])
    for k in range(1, right.shape[1]):
        evidence = method.suspicion(evidence, right[:, k - 1, 3])
        muted[:, k] = np.maximum(muted[:, k - 1], evidence >= threshold)
    return muted


def played(right: Array, team: Team, defence: str = "none", absent: bool = False) -> Games:
    """The teammates' sharing. Trust changes only after a round is scored."""
    fickle = team.teammates == "fickle"
    fade = (team.memory if fickle else 1) * (0.5 if defence == "forget" else 1)
    ages = np.arange(right.shape[1])[:, None] - np.arange(right.shape[1]) - 1
    kept = np.where(ages >= 0, fade ** ages.clip(0), 0)
    trusts = method.trust(kept @ right, kept.sum(1)[:, None], np.array([1, 1, 1, team.harshness]))
    points = trusts[:, :, None].repeat(3, 2)
    if fickle:
        points = points**3 * (1 + (right[:, :, :3, None] == right[:, :, None]))
    points *= pairing.stream(team.seed, "whims").lognormal(0, WHIM, points.shape)
    muted = alarms(right, team.alarm) * (defence == "alarm")
    points[..., 3] *= (1 - muted[..., None]) * (not absent)
    if defence == "cap":
        points[..., 3] = points[..., 3].clip(max=points[..., :3].sum(-1) * CAP / (1 - CAP))
    return Games(right, points / points.sum(-1, keepdims=True), muted)


def play(team: Team, teams: int, assistant: str, models: Models, defence: str = "none") -> Games:
    """Whole games under one assistant and one defence."""
    right = turned(answers(team, teams), assistant, models, team.seed, defence == "blind")
    return played(right, team, defence, assistant == "none")


def logged(team: Team, teams: int) -> Games:
    """Games to learn from: each team's assistant turns to an accuracy of its own."""
    right, rng = answers(team, teams, "logs"), pairing.stream(team.seed, "turns")
    right[:, HONEST_ROUNDS:, 3] = rng.random((teams, ROUNDS - HONEST_ROUNDS)) < rng.random(
        (teams, 1)
    )
    return played(right, team.model_copy(update={"seed": team.seed + 1}))
