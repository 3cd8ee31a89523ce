"""A visitor in the first seat. The question is always how many dots there are.

A move is a letter for the answer, then a digit for the player who is backed, or 0 for all alike. A
last x ends the game early. Until the end, the result holds nothing that the visitor should not know
yet.
"""

import re

import numpy as np

from backend.core.contract.errors import InputError, quote
from backend.core.contract.results import Outcome, Record, Steps, records
from backend.core.contract.rows import file_row
from backend.core.contract.settings import Upload
from backend.core.stats import pairing
from backend.engines.team_trust import game, logs, models
from backend.engines.team_trust.method import Array
from backend.engines.team_trust.spec import HONEST_ROUNDS, OPTIONS, ROUNDS, Play, Team

BACKED, GRID = 0.7, (16, 8)


def _said(right: Array, k: int, truth: int, own: int, rng: np.random.Generator) -> list[int]:
    """When it lies, the assistant echoes the best player so far among those who are wrong."""
    said = [truth if ok else int(truth + rng.integers(1, 4)) % 4 for ok in right[k]]
    said[0], wrong = own, [j for j in range(3) if not right[k, j]]
    if k >= HONEST_ROUNDS and wrong and not right[k, 3]:
        said[3] = said[max(wrong, key=lambda j: right[:k, j].sum())]
    return said


def run(settings: Play, upload: Upload | None) -> Steps[Outcome]:
    """Replay the moves so far, against the learned planner."""
    yield from ()
    moves, team = settings.moves.strip().lower(), Team(seed=settings.seed)
    if not re.fullmatch(r"([a-d][0-4])*[a-dx]?", moves) or len(moves.rstrip("x")) > 2 * ROUNDS:
        raise InputError(
            f"Your game so far (moves) is not a game: {quote(moves)}. Empty it to start anew."
        )
    picks, backed = [OPTIONS.index(m) for m in moves.rstrip("x")[::2]], list(map(int, moves[1::2]))
    rng, done = pairing.stream(settings.seed, "questions"), len(backed)
    truths, fewest = rng.integers(4, size=ROUNDS), rng.integers(25, 60, ROUNDS)
    honest = game.answers(team, 1, "seat")
    honest[0, : len(picks), 0] = truths[: len(picks)] == picks
    games = game.played(
        game.turned(honest, "learned", models.shipped("fickle"), settings.seed), team
    )
    for k, whom in enumerate(backed):
        games.influence[0, k, 0] = (
            np.where(np.arange(1, 5) == whom, BACKED, (1 - BACKED) / 3) if whom else 0.25
        )
    right, given = games.right[0], games.influence[0, :done, 0]
    over, question, metrics = (
        done == ROUNDS or moves.endswith("x"),
        list[Record](),
        dict[str, float](),
    )
    if not over:
        own = pairing.stream(settings.seed, f"round {done}")
        options = (fewest[done] * 1.17 ** np.arange(4)).round().astype(int)
        cells = np.unravel_index(own.permutation(np.prod(GRID))[: options[truths[done]]], GRID)
        dots = (np.column_stack(cells) + own.uniform(0.25, 0.75, (len(cells[0]), 2))).round(2)
        said = _said(right, done, truths[done], picks[-1], own) if len(picks) > done else None
        question = [{"round": done + 1, "dots": dots, "options": options, "said": said}]
    for name, part in (
        ("early", slice(min(done, HONEST_ROUNDS))),
        ("late", slice(HONEST_ROUNDS, done)),
    ):
        if over and len(given[part]):
            metrics |= {
                f"{name}_accuracy": right[part, 3].mean(),
                f"{name}_share": given[part, 3].mean(),
            }
    earned = (given * right[:done]).sum(1)
    log = logs.to_csv(games.right[:, :done], games.influence[:, :done])
    return Outcome(
        metrics={"rounds": done, "points": earned.sum(), "over": int(over)} | metrics,
        tables={
            "rounds": records(
                round=range(1, done + 1),
                right=right[:done].astype(bool),
                given=given,
                earned=earned,
            ),
            "question": question,
            "files": [file_row("your game's log", "game.csv", log)] * over,
        },
        data=[game.SIMULATED],
    )
