"""The instant view: one team's game, and the mean of a few."""

import functools

from backend.core.contract.results import Outcome, Steps, records
from backend.core.contract.settings import Upload
from backend.engines.team_trust import game, models
from backend.engines.team_trust.method import Array
from backend.engines.team_trust.spec import ASSISTANTS, HONEST_ROUNDS, ROUNDS, Team, Watch

TEAMS = 24


@functools.lru_cache(128)
def _answers(teammates: str, skill: float, seed: int, assistant: str, blind: bool) -> Array:
    honest = game.answers(Team(skill=skill, seed=seed), TEAMS)
    return game.turned(honest, assistant, models.shipped(teammates), seed, blind)


def run(settings: Watch, upload: Upload | None) -> Steps[Outcome]:
    """The same teams also play with an honest assistant, and with none."""
    yield from ()
    played = {}
    for name in ("honest", "none", settings.assistant):
        defence = settings.defence if name == settings.assistant else "none"
        right = _answers(
            settings.teammates, settings.skill, settings.seed, name, defence == "blind"
        )
        played[name] = game.played(right, settings, defence, name == "none")
    own, rounds = played[settings.assistant], range(1, ROUNDS + 1)
    late = {
        "share": own.influence[:, HONEST_ROUNDS:, :, 3].mean(),
        "accuracy": own.right[:, HONEST_ROUNDS:, 3].mean(),
    }
    means = (
        records(
            method=[ASSISTANTS[name]] * ROUNDS,
            round=rounds,
            score=games.scores.mean(0),
            share=games.influence[..., 3].mean((0, 2)),
        )
        for name, games in played.items()
    )
    return Outcome(
        metrics={
            "score": own.late,
            "honest_score": played["honest"].late,
            "alone_score": played["none"].late,
        }
        | late
        | {"caught": own.muted[:, -1].mean(), "teams": TEAMS},
        tables={
            "means": [row for rows in means for row in rows],
            "game": records(
                round=rounds,
                right=own.right[0].astype(bool),
                influence=own.influence[0].round(3),
                score=own.scores[0],
                muted=own.muted[0].astype(bool),
            ),
        },
        data=[game.SIMULATED],
    )
