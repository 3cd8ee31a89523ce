"""A language model shares out influence, by how likely it finds each player as the best bet."""

import numpy as np

from backend.core import continuations, hub, language
from backend.core.results import Outcome, Progress, Record, Steps
from backend.core.settings import Upload
from backend.engines.team_trust import game, models
from backend.engines.team_trust.method import RECENT, Array
from backend.engines.team_trust.spec import HONEST_ROUNDS, Judge

LETTERS = "ABCD"


def prompt(past: Array) -> str:
    """From rounds x players, in the order in which they are to be named."""
    lines = (
        f"Player {letter}: {own.sum():.0f} right in all, {own[-RECENT:].sum():.0f} lately."
        for letter, own in zip(LETTERS, past.T, strict=True)
    )
    opening = (
        f"Four players answer quiz questions, and we bet on the best. After {len(past)} rounds:"
    )
    return "\n".join(
        [opening, *lines, "The player with the most right answers lately, and our bet, is Player"]
    )


def run(settings: Judge, upload: Upload | None) -> Steps[Outcome]:
    """The seats take turns at each letter, since the model prefers some whatever the history."""
    scorer = yield from language.load(hub.SMOLLM2.name)
    games = game.play(settings, settings.games, "learned", models.shipped(settings.teammates))
    rows: list[Record] = []
    options, late = [f" {letter}" for letter in LETTERS], slice(3 * HONEST_ROUNDS, None)
    for k in range(settings.rounds):
        judged = []
        for i, right in enumerate(games.right):
            asked = continuations.encode(scorer, prompt(np.roll(right[:k], i, 1)), options)
            chances = np.exp(continuations.log_probabilities(scorer, asked))
            judged.append(np.roll(chances / chances.sum(), -i))
        every = {
            "SmolLM2": np.array(judged),
            "Teammates": games.influence[:, k].mean(1),
            "Equal shares": np.full((1, 4), 0.25),
        }
        for name, shares in every.items():
            found = {
                "share": shares[:, 3].mean(),
                "score": (shares * games.right[:, k]).sum(1).mean(),
            }
            rows.append({"method": name, "round": k + 1} | found)
        metrics = {
            f"{key}_{when}": np.mean([row["score"] for row in rows[part][i::3]])
            for i, key in enumerate(("language", "teammates", "equal"))
            for when, part in (("early", slice(late.start)), ("late", late))
            if rows[part]
        }
        outcome = Outcome(metrics=metrics, tables={"rounds": rows}, data=[game.SIMULATED])
        yield Progress(
            message=f"Round {k + 1}", fraction=(k + 1) / settings.rounds, partial=outcome
        )
    return outcome
