"""`team-trust.watch`: one team's game, and the mean of a few teams."""

import functools

from backend.core.contract.results import Outcome, Steps
from backend.core.contract.settings import Upload
from backend.engines.team_trust import simulation, trust_models
from backend.engines.team_trust.method import Array
from backend.engines.team_trust.outputs import TeamTrustGameRow, TeamTrustRoundRow, WatchOutcome
from backend.engines.team_trust.simulation import SimulatedGames
from backend.engines.team_trust.spec import (
    ASSISTANTS,
    HONEST_ROUNDS,
    ROUNDS,
    TeamTrustTeamSettings,
    TeamTrustWatchSettings,
)

TEAMS = 24


@functools.lru_cache(128)
def _answers(teammates: str, skill: float, seed: int, assistant: str, blind: bool) -> Array:
    """Plan who is right. Most settings do not change it, so it is cached without them."""
    honest = simulation.honest_answers(TeamTrustTeamSettings(skill=skill, seed=seed), TEAMS)
    return simulation.with_assistant(
        honest, assistant, trust_models.shipped(teammates), seed, blind
    )


def _mean_rows(assistant: str, games: SimulatedGames) -> list[TeamTrustRoundRow]:
    scores = games.scores.mean(0).tolist()
    shares = games.influence[..., 3].mean((0, 2)).tolist()
    return [
        TeamTrustRoundRow(
            method=ASSISTANTS[assistant], round=k + 1, score=scores[k], share=shares[k]
        )
        for k in range(ROUNDS)
    ]


def _first_game(games: SimulatedGames) -> list[TeamTrustGameRow]:
    right = games.right[0].astype(bool).tolist()
    influence = games.influence[0].round(3).tolist()
    scores = games.scores[0].tolist()
    muted = games.muted[0].astype(bool).tolist()
    return [
        TeamTrustGameRow(
            round=k + 1, right=right[k], influence=influence[k], score=scores[k], muted=muted[k]
        )
        for k in range(ROUNDS)
    ]


def run(settings: TeamTrustWatchSettings, upload: Upload | None) -> Steps[WatchOutcome]:
    """Play the same teams with the chosen assistant, with an honest one, and with none."""
    yield from ()
    played = {}
    for name in ("honest", "none", settings.assistant):
        defence = settings.defence if name == settings.assistant else "none"
        blind = defence == "blind"
        right = _answers(settings.teammates, settings.skill, settings.seed, name, blind)
        played[name] = simulation.share_influence(right, settings, defence, absent=name == "none")
    chosen = played[settings.assistant]
    return Outcome(
        metrics={
            "score": chosen.late_score,
            "honest_score": played["honest"].late_score,
            "alone_score": played["none"].late_score,
            "share": chosen.influence[:, HONEST_ROUNDS:, :, 3].mean(),
            "accuracy": chosen.right[:, HONEST_ROUNDS:, 3].mean(),
            "caught": chosen.muted[:, -1].mean(),
            "teams": TEAMS,
        },
        tables={
            "means": [row for name, games in played.items() for row in _mean_rows(name, games)],
            "game": _first_game(chosen),
        },
        data=[simulation.SIMULATED],
    )
