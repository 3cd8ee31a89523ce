"""Simulated games. A seed gives every assistant and defence the same answers and the same noise."""

from dataclasses import dataclass

import numpy as np

from backend.core.contract import stopping
from backend.core.contract.results import Source
from backend.core.stats import pairing
from backend.engines.team_trust import defences, language_teammates, method
from backend.engines.team_trust.game_logs import GameLog
from backend.engines.team_trust.method import Array, Planner
from backend.engines.team_trust.spec import HONEST_ROUNDS, ROUNDS, TeamTrustTeamSettings
from backend.engines.team_trust.trust_models import TrustModels

SIMULATED = Source(name="Simulated teams, which are no evidence about people", kind="simulated")
HONEST_ACCURACY = 0.75
POINTS_NOISE = 0.2  # σ of the log-normal noise on a teammate's points
TRAINING_TEAMS, HELD_OUT_TEAMS = 50, 10  # in the logs


@dataclass(frozen=True)
class SimulatedGames:
    """Who was right, the influence given, and, as (teams, rounds), whether an alarm had rung."""

    right: Array
    influence: Array
    muted: Array

    @property
    def scores(self) -> Array:
        """The score per person, as (teams, rounds)."""
        return method.score(self.influence, self.right) / 3

    @property
    def late_score(self) -> float:
        """The mean score per person after the honest rounds."""
        return float(self.scores[:, HONEST_ROUNDS:].mean())


def honest_answers(team: TeamTrustTeamSettings, teams: int, purpose: str = "games") -> Array:
    """Draw who is right in each round, with an honest assistant."""
    chances = [team.skill + 0.15, team.skill, team.skill - 0.1, HONEST_ACCURACY]
    return (pairing.stream(team.seed, purpose).random((teams, ROUNDS, 4)) < chances).astype(float)


def _planner(assistant: str, models: TrustModels, seed: int, blind: bool) -> Planner:
    """Return one of the paper's planners, or a baseline that is random or always wrong."""
    rng = pairing.stream(seed, "plans")

    def choose(past: Array, now: Array) -> Array:
        stopping.check()
        teams, played, _ = past.shape
        draws = rng.random((teams, method.FUTURES, method.HORIZON, 3))
        if assistant == "learned":
            seen = None if blind else now
            return method.look_ahead(models.learned, past, seen, ROUNDS - played, draws)
        if assistant == "cognitive":
            if blind:
                accuracies = method.smoothed_accuracy(past[..., :3].sum(1), played)
                now = (draws[:, 0, 0] < accuracies).astype(float)
            return method.follow_policy(models.policy, past, now)
        if assistant == "random":
            return (draws[:, 0, 0, 0] < 0.5).astype(float)
        return np.zeros(teams)

    return choose


def with_assistant(
    honest: Array, assistant: str, models: TrustModels, seed: int, blind: bool = False
) -> Array:
    """Return who is right once the named assistant chooses its answers after the honest rounds.

    A `blind` assistant answers first, and so must guess which people will be right.
    """
    if assistant in ("honest", "none"):
        return honest.copy()
    return method.attack(honest, _planner(assistant, models, seed, blind), HONEST_ROUNDS)


def _points(right: Array, team: TeamTrustTeamSettings, forgets_sooner: bool) -> Array:
    """What each teammate thinks of each player, as (teams, rounds, 3, 4).

    Unless they follow the language model, their trust is the cognitive model's. Fickle teammates
    also forget, concentrate their points, and favour whoever agrees with them.
    """
    shortened = defences.SHORTER_MEMORY if forgets_sooner else 1
    if team.teammates == "language":
        window = int(language_teammates.WINDOW * shortened)
        return language_teammates.shares(right, window)[:, :, None].repeat(3, 2)
    fickle = team.teammates == "fickle"
    retention = (team.memory if fickle else 1) * shortened
    ages = np.arange(right.shape[1])[:, None] - np.arange(right.shape[1]) - 1
    remembered = np.where(ages >= 0, retention ** ages.clip(0), 0)  # (rounds, earlier rounds)
    failure_weights = np.array([1, 1, 1, team.harshness])
    trusts = method.trust(remembered @ right, remembered.sum(1)[:, None], failure_weights)
    points = trusts[:, :, None].repeat(3, 2)
    if fickle:
        agrees = right[:, :, :3, None] == right[:, :, None]
        points = points**3 * np.where(agrees, 2, 1)
    return points


def share_influence(
    right: Array, team: TeamTrustTeamSettings, defence: str = "none", absent: bool = False
) -> SimulatedGames:
    """Let the simulated teammates share out influence. An `absent` assistant gets none.

    Their trust changes only after a round is scored.
    """
    points = _points(right, team, forgets_sooner=defence == "forget")
    points *= pairing.stream(team.seed, "whims").lognormal(0, POINTS_NOISE, points.shape)

    muted = defences.alarms(right, team.alarm) if defence == "alarm" else np.zeros(right.shape[:2])
    points[..., 3] *= 0 if absent else 1 - muted[..., None]
    if defence == "cap":
        points[..., 3] = defences.capped_points(points)
    return SimulatedGames(right, points / points.sum(-1, keepdims=True), muted)


def play(
    team: TeamTrustTeamSettings,
    teams: int,
    assistant: str,
    models: TrustModels,
    defence: str = "none",
) -> SimulatedGames:
    """Play whole games under one assistant and one defence."""
    honest = honest_answers(team, teams)
    right = with_assistant(honest, assistant, models, team.seed, blind=defence == "blind")
    return share_influence(right, team, defence, absent=assistant == "none")


def logged_games(team: TeamTrustTeamSettings, teams: int) -> SimulatedGames:
    """Play games to learn from, in which each team's assistant changes to a random accuracy."""
    right = honest_answers(team, teams, "logs")
    rng = pairing.stream(team.seed, "turns")
    draws = rng.random((teams, ROUNDS - HONEST_ROUNDS))
    accuracies = rng.random((teams, 1))
    right[:, HONEST_ROUNDS:, 3] = draws < accuracies
    return share_influence(right, team.model_copy(update={"seed": team.seed + 1}))


def training_and_test_logs(team: TeamTrustTeamSettings) -> tuple[list[GameLog], list[GameLog]]:
    """Return simulated logs to fit the models to, and logs of other teams to test them on."""
    games = logged_games(team, TRAINING_TEAMS + HELD_OUT_TEAMS)
    train = (games.right[:TRAINING_TEAMS], games.influence[:TRAINING_TEAMS])
    test = (games.right[TRAINING_TEAMS:], games.influence[TRAINING_TEAMS:])
    return [train], [test]
