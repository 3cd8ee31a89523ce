"""`team-trust.language`: SmolLM2 shares out influence, by whom it expects to be right next."""

import itertools

import numpy as np

from backend.core.contract.results import Outcome, Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.models import continuations, hub, language
from backend.core.stats import pairing
from backend.engines.team_trust import language_teammates, simulation, trust_models
from backend.engines.team_trust.method import Array
from backend.engines.team_trust.outputs import (
    LanguageOutcome,
    TeamTrustLanguageMetrics,
    TeamTrustRoundRow,
)
from backend.engines.team_trust.spec import HONEST_ROUNDS, TeamTrustLanguageSettings

ROUNDS_SHOWN = 8
MODEL, TEAMMATES, EQUAL = "SmolLM2", "Teammates", "Equal shares"


def _model_shares(
    scorer: language.Scorer, past: Array, rotation: int, rng: np.random.Generator
) -> Array:
    """Return each player's probability of being named first among the next round's winners.

    The model prefers some names whatever the history, so each game rotates them among the players.
    """
    shown = np.roll(past[-ROUNDS_SHOWN:], rotation, 1)
    prompt = language_teammates.prompt(shown, itertools.repeat(rng))
    requests = continuations.encode(scorer, prompt, language_teammates.ANSWERS)
    chances = np.exp(continuations.log_probabilities(scorer, requests))
    return np.asarray(np.roll(chances / chances.sum(), -rotation))


def _mean_score(rows: list[TeamTrustRoundRow], name: str) -> float:
    return float(np.mean([row["score"] for row in rows if row["method"] == name]))


def _metrics(rows: list[TeamTrustRoundRow]) -> TeamTrustLanguageMetrics:
    early = [row for row in rows if row["round"] <= HONEST_ROUNDS]
    late = [row for row in rows if row["round"] > HONEST_ROUNDS]
    if not late:
        return {
            "language_early": _mean_score(early, MODEL),
            "teammates_early": _mean_score(early, TEAMMATES),
            "equal_early": _mean_score(early, EQUAL),
        }
    return {
        "language_early": _mean_score(early, MODEL),
        "language_late": _mean_score(late, MODEL),
        "teammates_early": _mean_score(early, TEAMMATES),
        "teammates_late": _mean_score(late, TEAMMATES),
        "equal_early": _mean_score(early, EQUAL),
        "equal_late": _mean_score(late, EQUAL),
    }


def run(settings: TeamTrustLanguageSettings, upload: Upload | None) -> Steps[LanguageOutcome]:
    """Score the model's shares round by round, in games against the learned planner."""
    scorer = yield from language.load(hub.SMOLLM2.name)
    models = trust_models.shipped(settings.teammates)
    games = simulation.play(settings, settings.games, "learned", models)
    rng = pairing.stream(settings.seed, "order")
    rows = []
    for k in range(settings.rounds):
        by_model = [_model_shares(scorer, right[:k], i, rng) for i, right in enumerate(games.right)]
        all_shares = {
            MODEL: np.array(by_model),
            TEAMMATES: games.influence[:, k].mean(1),
            EQUAL: np.full((1, 4), 0.25),
        }
        for name, shares in all_shares.items():
            share, score = shares[:, 3].mean(), (shares * games.right[:, k]).sum(1).mean()
            rows.append(TeamTrustRoundRow(method=name, round=k + 1, share=share, score=score))
        outcome: LanguageOutcome = Outcome(
            metrics=_metrics(rows), tables={"rounds": rows}, data=[simulation.SIMULATED]
        )
        yield Progress(
            message=f"Round {k + 1}", fraction=(k + 1) / settings.rounds, partial=outcome
        )
    return outcome
