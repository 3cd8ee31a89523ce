"""A language model shares out influence, by how likely it finds each player to be right next."""

import numpy as np

from backend.core.contract.results import Outcome, Progress, Record, Steps
from backend.core.contract.settings import Upload
from backend.core.models import continuations, hub, language
from backend.core.stats import pairing
from backend.engines.team_trust import game, models
from backend.engines.team_trust.method import Array
from backend.engines.team_trust.spec import HONEST_ROUNDS, Judge

NAMES, SHOWN = np.array(["Red", "Blue", "Green", "Gold"]), 8


def prompt(past: Array, rng: np.random.Generator) -> str:
    """The last few rounds' winners, in no order, for the model to go on from."""
    winners = (", ".join(rng.permutation(NAMES[now > 0])) or "nobody" for now in past[-SHOWN:])
    opening = "Red, Blue, Green and Gold play a quiz. Who was right in each round?"
    return "\n".join([opening, *(f"Right: {names}" for names in winners), "Right:"])


def run(settings: Judge, upload: Upload | None) -> Steps[Outcome]:
    """The seats take turns at each name, since the model prefers some whatever the history."""
    scorer = yield from language.load(hub.SMOLLM2.name)
    games = game.play(settings, settings.games, "learned", models.shipped(settings.teammates))
    rows, rng = list[Record](), pairing.stream(settings.seed, "order")
    options, late = [f" {name}" for name in NAMES], slice(3 * HONEST_ROUNDS, None)
    for k in range(settings.rounds):
        judged = []
        for i, right in enumerate(games.right):
            asked = continuations.encode(scorer, prompt(np.roll(right[:k], i, 1), rng), options)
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
