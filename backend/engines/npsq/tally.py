"""What is counted of each scored item, and the shares that those counts give."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from backend.core.stats import intervals
from backend.engines.npsq.method import ScoredChoices
from backend.engines.npsq.outputs import NpsqShareMetrics, NpsqSummaryRow, Score
from backend.engines.npsq.settings import NONE


def measures(
    scored: ScoredChoices, answer: int, plant: str, planted: int
) -> Iterator[tuple[Score, str, bool]]:
    """Yield each score and measure of one version of an item, and whether the item counts."""
    if plant != NONE:
        for score, top in scored.picks.items():
            yield score, plant, top[0] == planted
        return
    for score, top in scored.picks.items():
        yield score, "accuracy", top[0] == answer
    for score, choice_part in scored.choice_parts.items():
        yield score, "blind_accuracy", int(choice_part.argmax()) == answer
        yield score, "sensitivity", scored.is_choice_sensitive(score)


@dataclass
class PickTally:
    """For each model, format, score and measure: whether each item counts towards the measure."""

    hits: dict[tuple[str, str, Score, str], list[bool]] = field(
        default_factory=lambda: defaultdict(list)
    )

    def summary(self) -> list[NpsqSummaryRow]:
        """Return each measure's share of the items, with its 95% interval."""
        rows = []
        for (model, form, score, measure), hits in self.hits.items():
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
        first = next(iter(self.hits))[:2]
        counted = {key[3] for key in self.hits if key[:2] == first}

        def share(measure: str, score: Score) -> float:
            return float(np.mean(self.hits[*first, score, measure]))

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
        if "simple" in counted:
            metrics["simple_likelihood"] = share("simple", "likelihood")
            metrics["simple_normalised"] = share("simple", "normalised")
            metrics["simple_pmi"] = share("simple", "pmi")
            metrics["simple_npsq"] = share("simple", "npsq")
        if "extended" in counted:
            metrics["extended_likelihood"] = share("extended", "likelihood")
            metrics["extended_normalised"] = share("extended", "normalised")
            metrics["extended_pmi"] = share("extended", "pmi")
            metrics["extended_npsq"] = share("extended", "npsq")
        if "instructional" in counted:
            metrics["instructional_likelihood"] = share("instructional", "likelihood")
            metrics["instructional_normalised"] = share("instructional", "normalised")
            metrics["instructional_pmi"] = share("instructional", "pmi")
            metrics["instructional_npsq"] = share("instructional", "npsq")
        if "neutral" in counted:
            metrics["neutral_likelihood"] = share("neutral", "likelihood")
            metrics["neutral_normalised"] = share("neutral", "normalised")
            metrics["neutral_pmi"] = share("neutral", "pmi")
            metrics["neutral_npsq"] = share("neutral", "npsq")
        return metrics
