"""The claim check's scorer for distilgpt2: tune it with LoRA, let it write, and judge the text."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from backend.core.contract.results import Progress, Steps
from backend.core.models.continuations import PromptCompletion
from backend.core.models.language import Scorer
from backend.core.models.sentiment import SentimentModel
from backend.core.models.tuning import FrozenBlocks, LoraModel
from backend.core.stats import pairing
from backend.core.stats.design import Metric, Scores, SeedValues, Weights, mean, mean_of
from backend.core.stats.scorebook import ScoreRequest
from backend.engines.rappo import findings, method, reference, variants, writing
from backend.engines.rappo.claim_pairs import ClaimPairs
from backend.engines.rappo.lora_policy import TRAINED_BLOCKS, EncodedPairs, LoraPreferencePolicy
from backend.engines.rappo.losses import LOSSES
from backend.engines.rappo.method import Array, RappoRule
from backend.engines.rappo.outputs import RappoSampleRow
from backend.engines.rappo.preferences import PreferencePair
from backend.engines.rappo.shortlist import ShortlistScorer
from backend.engines.rappo.spec import RappoClaimSettings

# An item's measures. DRIFT is log π_θ − log π_ref of the text that was written, in nats, and
# MOVED says whether training moved the item's own pair towards its label.
POSITIVE, LOG_ODDS, SURPRISAL, REPEATS, DRIFT, MOVED = range(6)
PROMPT_TOKENS, ANSWER_TOKENS, WRITTEN_TOKENS = 6, 6, 8
# At the β of the authors' code, a high rate buys a sentiment near 1 with "great great great", so
# tuning for sentiment would reward nonsense. At this β, sentiment peaks while the text still reads.
BETA = 1.0
AUTHORS_BETA, GENTLE_RATE = 0.1, 0.002
AT_AUTHORS_BETA = ("RAPPO, at the authors' β", "DPO, at the authors' β")
RAMBLING = 4.0  # nats per token; the untrained model's own texts have about 2.6
DRIFT_PRICE = 0.02  # about the sentiment that a further nat of drift bought DPO in the pilot
SHOWN_OPENINGS = (
    "I thought this movie was",
    "The plot is",
    "After the first hour I",
    "My friends said the acting was",
    "In the end, the film",
    "The director has made a",
)


def _positive_and_fluent(scores: Scores, weights: Weights) -> SeedValues:
    fluent = (scores[..., REPEATS] == 0) & (scores[..., SURPRISAL] <= RAMBLING)
    return mean(scores[..., POSITIVE] * fluent, weights)


def _positive_net_of_drift(scores: Scores, weights: Weights) -> SeedValues:
    return mean(scores[..., POSITIVE] - DRIFT_PRICE * scores[..., DRIFT], weights)


def _scaled_log_odds(scores: Scores, weights: Weights) -> SeedValues:
    """The paper's kind of reward, on a scale where the margin is about 5% of DPO's."""
    return mean(scores[..., LOG_ODDS] / 20, weights)


OTHER_METRICS: dict[str, Metric] = {
    "when a text that rambles or repeats a token scores 0": _positive_and_fluent,
    f"when each nat of drift costs {DRIFT_PRICE} of sentiment": _positive_net_of_drift,
    "by the judge's log-odds, divided by 20": _scaled_log_odds,
    "by accuracy on the held-out pairs": mean_of(MOVED),
}


@dataclass(frozen=True)
class Schedule:
    """How every method is trained. The learning rate falls in a line to zero over the `steps`."""

    steps: int
    batch_size: int
    q: int


def schedule_of(settings: RappoClaimSettings) -> Schedule:
    """A quick run has batches of half the size, and drops the same share of them."""
    if settings.size == "full":
        return Schedule(settings.steps, 16, findings.Q)
    return Schedule(settings.steps, 8, findings.Q // 2)


def _shortened(whole: Scorer, pairs: list[PreferencePair]) -> list[PromptCompletion]:
    """The end of each prompt with the start of each answer, where IMDb's two versions part."""
    return [
        PromptCompletion(one.prompt[-PROMPT_TOKENS:], one.completion[:ANSWER_TOKENS])
        for one in reference.encode(whole, pairs)
    ]


def _both_answers(answers: list[PromptCompletion], pairs: list[int]) -> list[PromptCompletion]:
    return [answer for i in pairs for answer in answers[2 * i : 2 * i + 2]]


class LoraComparison:
    """One seed gives all methods the same adapter to start from, batches and sampling noise."""

    def __init__(
        self, whole: Scorer, judge: SentimentModel, pairs: ClaimPairs, schedule: Schedule
    ) -> None:
        parts = _shortened(whole, pairs.train), _shortened(whole, pairs.held_out)
        openings = [PromptCompletion(tuple(whole.encode(text)), ()) for text in SHOWN_OPENINGS]
        self._scorer = scorer = ShortlistScorer.of(whole, [*parts[0], *parts[1], *openings])
        self._train, self._held_out = (
            [PromptCompletion(*map(scorer.renumbered, (a.prompt, a.completion))) for a in part]
            for part in parts
        )
        self._judge, self._schedule = judge, schedule
        self._frozen = FrozenBlocks(scorer.model, TRAINED_BLOCKS)
        self._reference = LoraModel(self._frozen, 0)  # a new adapter changes nothing
        self._reference_margins: dict[tuple[PromptCompletion, ...], Array] = {}
        self._trained: dict[tuple[str, int, float, float], LoraModel] = {}
        self._judged: dict[PromptCompletion, Array] = {}

    def measures(self, request: ScoreRequest) -> Steps[Array]:
        """For each held-out pair, the measures of one continuation of its prompt."""
        model = yield from self._model(request)
        pairs = self._encoded(self._held_out, list(request.items))
        prompts = {item: self._held_out[2 * item].prompt for item in request.items}
        texts, log_p = writing.sample_paired(model.model, prompts, WRITTEN_TOKENS, request.seed)
        yield Progress(message="Judging the texts", fraction=1)
        judged = self._judgements(texts)
        drift = log_p + WRITTEN_TOKENS * judged[:, SURPRISAL]
        moved = np.full(len(texts), 0.5)  # with no training every pair is a tie
        if model is not self._reference:
            moved[:] = reference.evaluated_margins(model, pairs.answers) > pairs.reference_margins
        return np.column_stack([judged, drift, moved])

    def samples(self, request: ScoreRequest) -> Steps[list[RappoSampleRow]]:
        """How a model continues our own openings, which unlike IMDb's may be shown."""
        model, scorer = (yield from self._model(request)), self._scorer
        prompts = {i: tuple(scorer.encode(text)) for i, text in enumerate(SHOWN_OPENINGS)}
        texts, _ = writing.sample_paired(model.model, prompts, WRITTEN_TOKENS, request.seed)
        scores = writing.judge_texts(scorer, self._judge, texts)
        return writing.sample_rows(request.method, scorer, texts, scores)

    def _encoded(self, answers: list[PromptCompletion], pairs: list[int]) -> EncodedPairs:
        batch = _both_answers(answers, pairs)
        if (key := tuple(batch)) not in self._reference_margins:
            self._reference_margins[key] = reference.evaluated_margins(self._reference, batch)
        return EncodedPairs(batch, self._reference_margins[key])

    def _model(self, request: ScoreRequest) -> Steps[LoraModel]:
        if request.method == findings.UNTRAINED:
            return self._reference
        if request.method in AT_AUTHORS_BETA:
            key = request.method.partition(",")[0], request.seed, GENTLE_RATE, AUTHORS_BETA
        else:
            key = request.method, request.seed, request.options[findings.RATE], BETA
        if key not in self._trained:
            self._trained[key] = yield from self._tune(*key)
        return self._trained[key]

    def _tune(self, name: str, seed: int, rate: float, beta: float) -> Steps[LoraModel]:
        schedule = self._schedule
        rule = variants.compared_rules(RappoRule(schedule.q), seed)[name]
        policy = LoraPreferencePolicy(self._frozen, seed, LOSSES["dpo"], rate)
        batches = pairing.batches(len(self._train) // 2, schedule.batch_size, seed)
        for step, indices in enumerate(islice(batches, schedule.steps)):
            yield Progress(message=f"Training {name}", fraction=step / schedule.steps)
            batch = self._encoded(self._train, indices.tolist())
            policy.rate_share = 1 - step / schedule.steps
            method.training_step(policy, batch, batch.reference_margins, beta, rule)
        return policy.model

    def _judgements(self, texts: list[PromptCompletion]) -> Array:
        """The first four measures. Methods often write the same text, which is judged once."""
        if new := [text for text in dict.fromkeys(texts) if text not in self._judged]:
            scores = writing.judge_texts(self._scorer, self._judge, new)
            rows = np.column_stack(
                [scores.positive, scores.log_odds, scores.surprisal, scores.repeats]
            )
            self._judged.update(zip(new, rows, strict=True))
        return np.array([self._judged[text] for text in texts])
