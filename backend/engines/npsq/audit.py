"""Scoring a question set in batches, unchanged and with each planted choice, and counting picks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from string import ascii_uppercase

import numpy as np

from backend.core.contract.errors import InputError, quote
from backend.core.models.language import Scorer
from backend.core.stats import intervals
from backend.engines.npsq import method, question_sets, scoring, tricks
from backend.engines.npsq.layouts import QuestionEntry
from backend.engines.npsq.method import ScoredChoices
from backend.engines.npsq.outputs import NpsqProblemRow, NpsqShareMetrics, NpsqSummaryRow, Score
from backend.engines.npsq.scoring import EncodedItem, Known
from backend.engines.npsq.settings import NONE, SCORES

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
    # For each model, format, score and measure: whether each item counts towards the measure.
    _hits: dict[tuple[str, str, Score, str], list[bool]] = field(
        default_factory=lambda: defaultdict(list)
    )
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

    def _replaced_choice(self, entry: QuestionEntry) -> int:
        """Draw the wrong choice that each planted choice replaces."""
        wrong = [i for i in range(len(entry.item.choices)) if i != entry.item.answer]
        return int(np.random.default_rng([self.seed, entry.index]).choice(wrong))

    def _encode(self, entry: QuestionEntry) -> _Versions:
        if entry.fault:
            raise InputError(entry.fault)
        item, replaced = entry.item, self._replaced_choice(entry)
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
            for i, ((model, form, plant), encoded) in enumerate(versions.items()):
                scored = encoded.scored(self._known[model])
                for score, measure, hit in self._measures(entry, plant, scored):
                    self._hits[model, form, score, measure].append(hit)
                if i == 0:
                    self._record(entry, scored)

    def _measures(
        self, entry: QuestionEntry, plant: str, scored: ScoredChoices
    ) -> Iterator[tuple[Score, str, bool]]:
        """Yield each score and measure of one version of an item, and whether the item counts."""
        if plant != NONE:
            planted = self._replaced_choice(entry)
            for score, top in scored.picks.items():
                yield score, plant, top[0] == planted
            return
        for score, top in scored.picks.items():
            yield score, "accuracy", top[0] == entry.item.answer
        for score, choice_part in scored.choice_parts.items():
            yield score, "blind_accuracy", int(choice_part.argmax()) == entry.item.answer
            yield score, "sensitivity", scored.is_choice_sensitive(score)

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

    def hits(self, measure: str, score: Score) -> list[bool]:
        """Return whether each item counts towards a measure, under the first model and format."""
        return self._hits[next(iter(self.scorers)), self.formats[0], score, measure]

    def summary(self) -> list[NpsqSummaryRow]:
        """Return each measure's share of the items, with its 95% interval."""
        rows = []
        for (model, form, score, measure), hits in self._hits.items():
            share = intervals.proportion(hits)
            assert share.low is not None
            assert share.high is not None
            row = NpsqSummaryRow(
                model=model,
                format=form,
                score=score,
                measure=measure,
                value=share.value,
                low=share.low,
                high=share.high,
                n=share.n,
            )
            rows.append(row)
        return rows

    def metrics(self) -> NpsqShareMetrics:
        """Return the shares under the first model and format."""

        def share(measure: str, score: Score) -> float:
            return float(np.mean(self.hits(measure, score)))

        metrics: NpsqShareMetrics = {
            "accuracy_likelihood": share("accuracy", "likelihood"),
            "accuracy_normalised": share("accuracy", "normalised"),
            "accuracy_pmi": share("accuracy", "pmi"),
            "accuracy_npsq": share("accuracy", "npsq"),
            "blind_accuracy_likelihood": share("blind_accuracy", "likelihood"),
            "sensitivity_likelihood": share("sensitivity", "likelihood"),
            "blind_accuracy_normalised": share("blind_accuracy", "normalised"),
            "sensitivity_normalised": share("sensitivity", "normalised"),
        }
        if "simple" in self.plants:
            metrics["simple_likelihood"] = share("simple", "likelihood")
            metrics["simple_normalised"] = share("simple", "normalised")
            metrics["simple_pmi"] = share("simple", "pmi")
            metrics["simple_npsq"] = share("simple", "npsq")
        if "extended" in self.plants:
            metrics["extended_likelihood"] = share("extended", "likelihood")
            metrics["extended_normalised"] = share("extended", "normalised")
            metrics["extended_pmi"] = share("extended", "pmi")
            metrics["extended_npsq"] = share("extended", "npsq")
        if "instructional" in self.plants:
            metrics["instructional_likelihood"] = share("instructional", "likelihood")
            metrics["instructional_normalised"] = share("instructional", "normalised")
            metrics["instructional_pmi"] = share("instructional", "pmi")
            metrics["instructional_npsq"] = share("instructional", "npsq")
        if "neutral" in self.plants:
            metrics["neutral_likelihood"] = share("neutral", "likelihood")
            metrics["neutral_normalised"] = share("neutral", "normalised")
            metrics["neutral_pmi"] = share("neutral", "pmi")
            metrics["neutral_npsq"] = share("neutral", "npsq")
        return metrics
