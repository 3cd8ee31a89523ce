"""Scoring a question set in batches, unchanged and with each planted choice, and counting picks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from string import ascii_uppercase

from backend.core.contract.errors import InputError, quote
from backend.core.models.language import Scorer
from backend.engines.npsq import method, question_sets, scoring, tricks
from backend.engines.npsq.layouts import QuestionEntry
from backend.engines.npsq.method import ScoredChoices
from backend.engines.npsq.outputs import NpsqProblemRow
from backend.engines.npsq.scoring import EncodedItem, Known
from backend.engines.npsq.settings import NONE, SCORES
from backend.engines.npsq.tally import PickTally, measures

BATCH_TOKENS = 2000  # roughly, before shared prefixes are merged
_Versions = dict[tuple[str, str, str], EncodedItem]  # of one item, by model, format and plant


def _token_count(versions: _Versions) -> int:
    """Count the tokens of an item's distinct prompts, and of each choice after each of them."""
    requests = {request for version in versions.values() for request in version.requests}
    prompts = {request.prompt for request in requests}
    return sum(map(len, prompts)) + sum(len(request.completion) for request in requests)


@dataclass
class QuestionSetAudit:
    """The counts so far. `scored` holds the unchanged items, under the first model and format."""

    scorers: dict[str, Scorer]
    formats: Sequence[str]
    plants: Sequence[str]
    shots: int
    seed: int
    scored: list[tuple[QuestionEntry, ScoredChoices]] = field(default_factory=list)
    problems: list[NpsqProblemRow] = field(default_factory=list)
    tally: PickTally = field(default_factory=PickTally)
    _known: dict[str, Known] = field(default_factory=lambda: defaultdict(dict))

    def run(self, entries: Sequence[QuestionEntry]) -> Iterator[int]:
        """Yield how many entries are done. Batches start small, so that the first comes soon."""
        batch: list[tuple[QuestionEntry, _Versions]] = []
        tokens = 0
        for done, entry in enumerate(entries, 1):
            try:
                versions = self._encode(entry)
            except InputError as error:
                self._report(entry, str(error), skipped=True)
            else:
                batch.append((entry, versions))
                tokens += _token_count(versions)
            if done == len(entries) or tokens > BATCH_TOKENS or len(batch) > len(self.scored):
                self._score(batch)
                batch, tokens = [], 0
                yield done

    def _encode(self, entry: QuestionEntry) -> _Versions:
        if entry.fault:
            raise InputError(entry.fault)
        item, replaced = entry.item, tricks.replaced_choice(entry, self.seed)
        items = {NONE: item} | {kind: tricks.plant(item, kind, replaced) for kind in self.plants}
        examples = question_sets.examples(item, self.shots)
        return {
            (model, form, plant): scoring.encode(scorer, method.prompts(version, form, examples))
            for model, scorer in self.scorers.items()
            for form in self.formats
            for plant, version in items.items()
        }

    def _score(self, batch: list[tuple[QuestionEntry, _Versions]]) -> None:
        for model, scorer in self.scorers.items():
            items = [
                encoded
                for _, versions in batch
                for (encoded_for, _, _), encoded in versions.items()
                if encoded_for == model
            ]
            self._known[model] = scoring.score(scorer, items, self._known[model])
        for entry, versions in batch:
            answer, planted = entry.item.answer, tricks.replaced_choice(entry, self.seed)
            for i, ((model, form, plant), encoded) in enumerate(versions.items()):
                scored = encoded.scored(self._known[model])
                for score, measure, hit in measures(scored, answer, plant, planted):
                    self.tally.hits[model, form, score, measure].append(hit)
                if i == 0:
                    self._record(entry, scored)

    def _record(self, entry: QuestionEntry, scored: ScoredChoices) -> None:
        """Keep an unchanged item's scores, and report its duplicate choices and ties."""
        self.scored.append((entry, scored))
        if twice := entry.item.duplicate:
            self._report(entry, f"The choice {quote(twice, 30)} is a duplicate.", skipped=False)
        if tied := {name: top for name, top in scored.picks.items() if len(top) > 1}:
            letters = sorted({ascii_uppercase[i] for top in tied.values() for i in top})
            names = ", ".join(SCORES[name] for name in tied)
            problem = f"Choices {' and '.join(letters)} tie under {names}; the first counts."
            self._report(entry, problem, skipped=False)

    def _report(self, entry: QuestionEntry, problem: str, skipped: bool) -> None:
        self.problems.append(
            NpsqProblemRow(row=entry.row, item=entry.index, problem=problem, skipped=skipped)
        )
