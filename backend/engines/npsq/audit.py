"""Scoring a question set batch by batch, as it is and with each plant, and counting the picks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from string import ascii_uppercase

import numpy as np

from backend.core.contract.errors import InputError, quote
from backend.core.contract.results import Record
from backend.core.models.language import Scorer
from backend.core.stats import intervals
from backend.engines.npsq import method, scoring, sets, tricks
from backend.engines.npsq.layouts import Entry
from backend.engines.npsq.scoring import Encoded, Known, Scored
from backend.engines.npsq.settings import NONE, SCORES

BATCH_TOKENS = 2000  # roughly, before shared stretches are merged
_Versions = dict[tuple[str, str, str], Encoded]  # by model, format and plant


@dataclass
class Audit:
    """The first model and the first format are the main ones, whose scores `kept` holds."""

    scorers: dict[str, Scorer]
    formats: Sequence[str]
    plants: Sequence[str]
    shots: int
    seed: int
    kept: list[tuple[Entry, Scored]] = field(default_factory=list)
    problems: list[Record] = field(default_factory=list)
    # For each model, format, score and measure: whether it was so, item by item.
    hits: dict[tuple[str, str, str, str], list[bool]] = field(
        default_factory=lambda: defaultdict(list)
    )
    _known: dict[str, Known] = field(default_factory=lambda: defaultdict(dict))

    def run(self, entries: Sequence[Entry]) -> Iterator[int]:
        """Yield how many entries are done. Batches start small, so that the first comes soon."""
        batch: list[tuple[Entry, _Versions]] = []
        size = 0
        for done, entry in enumerate(entries, 1):
            try:
                batch.append((entry, versions := self._encode(entry)))
                requests = {r for version in versions.values() for r in version.requests}
                size += sum(
                    map(len, [*{r.prompt for r in requests}, *(r.completion for r in requests)])
                )
            except InputError as error:
                self._name(entry, str(error), skipped=True)
            if done == len(entries) or size > BATCH_TOKENS or len(batch) > len(self.kept):
                self._score(batch)
                batch, size = [], 0
                yield done

    def _place(self, entry: Entry) -> int:
        """The wrong choice that the plants replace."""
        wrong = [i for i in range(len(entry.item.choices)) if i != entry.item.answer]
        return int(np.random.default_rng([self.seed, entry.index]).choice(wrong))

    def _encode(self, entry: Entry) -> _Versions:
        if entry.fault:
            raise InputError(entry.fault)
        item, place = entry.item, self._place(entry)
        items = {NONE: item} | {kind: tricks.plant(item, kind, place) for kind in self.plants}
        examples = sets.examples(item, self.shots)
        return {
            (model, form, plant): scoring.encode(scorer, method.prompts(version, form, examples))
            for model, scorer in self.scorers.items()
            for form in self.formats
            for plant, version in items.items()
        }

    def _score(self, batch: list[tuple[Entry, _Versions]]) -> None:
        for model, scorer in self.scorers.items():
            own = [v for _, versions in batch for key, v in versions.items() if key[0] == model]
            self._known[model] = scoring.score(scorer, own, self._known[model])
        for entry, versions in batch:
            for i, ((model, form, plant), encoded) in enumerate(versions.items()):
                scored = encoded.scored(self._known[model])
                for (score, measure), hit in self._measures(entry, plant, scored):
                    self.hits[model, form, score, measure].append(bool(hit))
                if i == 0:
                    self._keep(entry, scored)

    def _measures(
        self, entry: Entry, plant: str, scored: Scored
    ) -> Iterator[tuple[tuple[str, str], bool]]:
        if plant != NONE:
            place = self._place(entry)
            yield from (((score, plant), top[0] == place) for score, top in scored.picks.items())
            return
        for score, top in scored.picks.items():
            yield (score, "accuracy"), top[0] == entry.item.answer
        for score, blind in scored.blind.items():
            yield (score, "blind_accuracy"), blind.argmax() == entry.item.answer
            yield (score, "sensitivity"), scored.sensitive(score)

    def _keep(self, entry: Entry, scored: Scored) -> None:
        self.kept.append((entry, scored))
        if twice := entry.item.duplicate:
            self._name(entry, f"The choice {quote(twice, 30)} is a duplicate.", skipped=False)
        if tied := {name: top for name, top in scored.picks.items() if len(top) > 1}:
            letters = sorted({ascii_uppercase[i] for top in tied.values() for i in top})
            names = ", ".join(SCORES[name] for name in tied)
            problem = f"Choices {' and '.join(letters)} tie under {names}; the first counts."
            self._name(entry, problem, skipped=False)

    def _name(self, entry: Entry, problem: str, skipped: bool) -> None:
        row = {"row": entry.row, "item": entry.index, "problem": problem, "skipped": skipped}
        self.problems.append(row)

    def summary(self) -> list[Record]:
        """Each measure's share of the items, with its 95% interval."""
        return [
            dict(zip(("model", "format", "score", "measure"), key, strict=True))
            | vars(intervals.proportion(hits))
            for key, hits in self.hits.items()
        ]
