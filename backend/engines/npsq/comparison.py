"""Scores the claim check's questions, in all three formats and with the paper's four plants."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from backend.core.contract.results import Progress, Steps
from backend.core.models.language import Scorer
from backend.core.stats.design import Scores, SeedValues, Weights, mean, mean_of
from backend.core.stats.scorebook import Scorebook, ScoreRequest
from backend.engines.npsq import findings, method, scoring, tally, tricks
from backend.engines.npsq.layouts import QuestionEntry
from backend.engines.npsq.outputs import Score
from backend.engines.npsq.settings import FORMATS, NONE, SCORES
from backend.engines.npsq.tally import PickTally

# The format in which the paper reports each plant.
PLANTED_IN = {
    "simple": "cloze",
    "extended": "cloze",
    "instructional": "symbols",
    "neutral": "hybrid",
}
_VERSIONS = [(form, NONE) for form in FORMATS] + [(f, plant) for plant, f in PLANTED_IN.items()]
_USUAL: tuple[Score, ...] = ("likelihood", "normalised")
_COUNTED: list[tuple[str, Score, str]] = [
    *((form, score, "accuracy") for form in FORMATS for score in SCORES),
    *((f, s, m) for f in FORMATS for s in _USUAL for m in ("blind_accuracy", "sensitivity")),
    *((form, score, plant) for plant, form in PLANTED_IN.items() for score in SCORES),
]
# A method's measures of a question are these: whether it is right in each format, whether each
# plant takes its pick, and whether each plant changes its pick.
RIGHT = dict(zip(FORMATS, range(3), strict=True))
TAKEN = dict(zip(PLANTED_IN, range(3, 7), strict=True))
CHANGED = range(7, 11)
MEAN_TAKEN = mean_of(*TAKEN.values())


def lowest_accuracy(scores: Scores, weights: Weights) -> SeedValues:
    """The accuracy in the worst format, so that any format at chance fails the positive control."""
    return np.asarray(np.min([mean(scores[..., i], weights) for i in RIGHT.values()], axis=0))


def versions(
    scorer: Scorer, entry: QuestionEntry, seed: int
) -> dict[tuple[str, str], scoring.EncodedItem]:
    """A question in each format and with each plant. Raises `InputError` if one is too long."""
    planted, encoded = tricks.replaced_choice(entry, seed), {}
    for form, plant in _VERSIONS:
        item = entry.item if plant == NONE else tricks.plant(entry.item, plant, planted)
        encoded[form, plant] = scoring.encode(scorer, method.prompts(item, form))
    return encoded


class PlantedQuestions:
    """Asks the model each question once, for all scores. A seed places the plants."""

    def __init__(
        self, scorer: Scorer, entries: Sequence[QuestionEntry], folder: Path | None = None
    ) -> None:
        self._scorer, self._entries = scorer, entries
        self.asked = Scorebook(self._ask, folder, batch_size=1)

    def measures(self, request: ScoreRequest) -> Steps[Scores]:
        """One method's measures, as (questions, measures)."""
        if request.method == findings.GUESSING:
            chance = [[1 / len(self._entries[item].item.choices)] for item in request.items]
            return np.repeat(chance, CHANGED.stop, axis=1)
        (rows,) = yield from self.asked.scores("every score", [request.seed], request.items, {})
        blind = request.method == findings.CHOICES_ALONE
        score = "likelihood" if blind else next(s for s in SCORES if SCORES[s] == request.method)
        wanted = [(form, score, "blind_accuracy" if blind else "accuracy") for form in FORMATS]
        wanted += [(form, score, plant) for plant, form in PLANTED_IN.items()]
        changes = rows[:, len(_COUNTED) :].reshape(len(rows), len(SCORES), len(PLANTED_IN))
        counted = rows[:, [_COUNTED.index(measure) for measure in wanted]]
        return np.hstack([counted, changes[:, list(SCORES).index(score)]])

    def tally(self, model: str, seed: int, items: Sequence[int]) -> Steps[PickTally]:
        """Every count of these questions, as the benchmark keeps them."""
        (rows,) = yield from self.asked.scores("every score", [seed], items, {})
        columns = zip(_COUNTED, rows.T.astype(bool).tolist(), strict=False)
        return PickTally({(model, *counted): hits for counted, hits in columns})

    def _ask(self, request: ScoreRequest) -> Steps[list[list[bool]]]:
        """One question's row: all that is `_COUNTED`, then each score's changes of pick."""
        yield Progress(message="Scoring questions")
        (entry,) = (self._entries[item] for item in request.items)
        planted = tricks.replaced_choice(entry, request.seed)
        encoded = versions(self._scorer, entry, request.seed)
        known = scoring.score(self._scorer, encoded.values(), {})
        scored = {version: item.scored(known) for version, item in encoded.items()}
        hits = {
            (form, score, measure): hit
            for (form, plant), choices in scored.items()
            for score, measure, hit in tally.measures(choices, entry.item.answer, plant, planted)
        }
        changes = [
            scored[form, plant].picks[score][0] != scored[form, NONE].picks[score][0]
            for score in SCORES
            for plant, form in PLANTED_IN.items()
        ]
        return [[*(hits[counted] for counted in _COUNTED), *changes]]
