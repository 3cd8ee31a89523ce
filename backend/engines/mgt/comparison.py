"""Scores the claim check's texts with calibrations that never saw their generator.

An item is a text, and the texts of one prompt are a group. A seed splits the texts for fitting into
training and validation halves. A text gets a score for each detector and each generator left out.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from backend.core.contract.results import Progress, Steps, stage
from backend.core.stats import intervals, pairing
from backend.core.stats.design import Metric, Scores, SeedValues, Weights
from backend.core.stats.scorebook import ScoreRequest
from backend.engines.mgt import corpus, findings, fitting, judging
from backend.engines.mgt.calibration import RAW, VARIANTS, DetectorParameters
from backend.engines.mgt.corpus import ScoredCorpus
from backend.engines.mgt.fitting import LabelledBatch
from backend.engines.mgt.labelled import ORIGINAL, LabelledText
from backend.engines.mgt.passages import PassageScorer
from backend.engines.mgt.settings import PASSAGE, SETS

TESTED = ("likelihood", "log-rank", "entropy", "fast-detectgpt")  # all that need only GPT-2
# Each method's variant, and whether it has the position weight.
_LAYERS = {
    findings.CALIBRATED: (VARIANTS[-1], True),
    findings.FIELD: (VARIANTS[-1], False),
    findings.POSITION_WEIGHT: ("0", True),
    findings.RAW_MEAN: (RAW, True),
}
_OPENING = re.compile(
    r"((Sure|Certainly|Of course|Okay)\b[,.!]*\s*)?Here( is|'s| are)\b[^:]{0,300}:\s*"
    r"|(Sure|Certainly|Of course)\b[,.!]+\s*"
)
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class ClaimTexts:
    """The texts to fit to, and those to test on. No prompt is in both."""

    fitted: list[LabelledText]
    tested: list[LabelledText]

    @classmethod
    def choose(cls, real: bool, count: int, seed: int) -> Self:
        """Take `count` unaltered texts to test on, and one paraphrase of each that has some."""
        if real:
            files = SETS["detectrl"][1]
            fitted, held_out = corpus.public(files, "train"), corpus.public(files, "test")
        else:
            fitted, held_out = corpus.split_in_half(corpus.builtin(), seed)
        tested = corpus.shuffled((t for t in held_out if t.variant == ORIGINAL), seed)[:count]
        for i, original in enumerate([text for text in tested if text.machine]):
            altered = [t for t in held_out if t.group == original.group and t.variant != ORIGINAL]
            tested += [altered[i % len(altered)]] if altered else []
        by_author: dict[str, list[LabelledText]] = {}
        for text in fitted:
            if text.variant == ORIGINAL:
                by_author.setdefault(text.generator if text.machine else "", []).append(text)
        return cls([text for texts in by_author.values() for text in texts[:count]], tested)


def without_opening(text: LabelledText) -> LabelledText | None:
    """The text without an opening such as "Here is a story:", if it has one."""
    opening = _OPENING.match(text.text) if text.machine else None
    return replace(text, text=text.text[opening.end() :]) if opening else None


def read(texts: Sequence[LabelledText], model: str, public: bool) -> Steps[ScoredCorpus]:
    """Run a model over the start of each text, and drop those that are too short."""
    scorer = yield from PassageScorer.load(model, "likelihood", 0)
    scored: ScoredCorpus = []
    for i, text in enumerate(texts):
        reading = judging.score_text(scorer, text.text, PASSAGE, public)
        label = f"Reading text {i + 1:,} of {len(texts):,}"
        found = yield from stage(reading, i / len(texts), (i + 1) / len(texts), label)
        if found.passages:
            scored.append((text, found))
    return scored


class LeftOutGenerators:
    """Fits every detector once for each seed and generator, to the other generators' texts.

    The items are the `tested` texts, followed by the `bare` copies of those with an opening.
    """

    def __init__(self, fitted: ScoredCorpus, tested: ScoredCorpus, bare: ScoredCorpus) -> None:
        self._fitted, self.tested = fitted, tested
        self._batch = LabelledBatch.of(tested + bare)
        self._parameters: dict[tuple[int, str, str], DetectorParameters] = {}
        self.texts = [text for text, _ in tested + bare]
        self.as_written = np.arange(len(self.texts)) < len(tested)
        self.generators = sorted({text.generator for text in self.texts if text.machine})

    def scores(self, request: ScoreRequest) -> Steps[Scores]:
        """Every text's scores, as (texts, detectors, generators left out)."""
        scores = np.empty((len(self.texts), len(TESTED), len(self.generators)))
        if request.method == findings.GUESSING:
            return pairing.stream(request.seed, "guesses").random(scores.shape)[list(request.items)]
        for g, generator in enumerate(self.generators):
            yield Progress(message=f"Fitting without {generator}")
            train, validation = self._halves(request.seed, generator)
            for d, detector in enumerate(TESTED):
                if (key := (request.seed, generator, detector)) not in self._parameters:
                    self._parameters[key] = fitting.fit_parameters(
                        detector, train, validation, request.seed
                    )
                fit, layer = self._parameters[key], _LAYERS[request.method]
                scores[:, d, g] = fit.score(self._batch.batch, *layer).numpy()
                if request.method == findings.POSITION_WEIGHT:
                    # Like the raw mean, it has no head to train, and picks its own sign.
                    held_out = fit.score(validation.batch, *layer).numpy()
                    if intervals.auroc(held_out, validation.machine) < 0.5:
                        scores[:, d, g] *= -1
        return scores[list(request.items)]

    def _halves(self, seed: int, left_out: str) -> tuple[LabelledBatch, LabelledBatch]:
        usable = {
            t: scored for t, scored in self._fitted if not t.machine or t.generator != left_out
        }
        train, validation = (
            LabelledBatch.of([(text, usable[text]) for text in half])
            for half in corpus.split_in_half(list(usable), seed)
        )
        return train, validation

    def auroc(self, detectors: Sequence[str] = TESTED, counted: Mask | None = None) -> Metric:
        """The AUROC of the `counted` machine texts against all human ones, over these detectors.

        By default all count, as written. Each meets the human texts under the fit that left
        its generator out.
        """
        machine = np.array([text.machine for text in self.texts])
        generators = np.array([text.generator for text in self.texts])
        chosen = machine & (self.as_written if counted is None else counted)

        def metric(scores: Scores, weights: Weights) -> SeedValues:
            by_text, wins = np.ascontiguousarray(weights.T), np.zeros((len(scores), len(weights)))
            for g, generator in enumerate(self.generators):
                if (own := chosen & (generators == generator)).any():
                    for d in map(TESTED.index, detectors):
                        wins += [_wins(run, by_text, own, ~machine) for run in scores[:, :, d, g]]
            pairs = by_text[chosen].sum(0) * by_text[~machine].sum(0) * len(detectors)
            with np.errstate(invalid="ignore"):  # a resample of few texts may lack an author
                return np.asarray((wins / pairs).T)

        return metric


def _wins(scores: Scores, weights: Weights, machine: Mask, human: Mask) -> Scores:
    """Count the pairs in which the machine text scores higher, in each resample. Ties count half.

    `weights` is (texts, resamples).
    """
    ranked = np.flatnonzero(human)[scores[human].argsort()]
    below = np.zeros((len(ranked) + 1, weights.shape[1]))
    np.cumsum(weights[ranked], 0, out=below[1:])
    first, last = (scores[ranked].searchsorted(scores[machine], end) for end in ("left", "right"))
    return np.asarray(np.einsum("tr,tr->r", weights[machine], below[first] + below[last]) / 2)
