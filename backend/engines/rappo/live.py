"""Tuning distilgpt2 itself with LoRA, by all four methods, and letting it write."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch

from backend.core.contract.errors import InputError
from backend.core.contract.results import Outcome, Progress, Record, Source, Steps, records
from backend.core.contract.settings import Upload
from backend.core.data.reading.examples import read_examples
from backend.core.models import generation, hub, language, sentiment
from backend.core.models.continuations import PromptCompletion
from backend.core.models.tuning import ClippedAdamW, FrozenBlocks, LoraModel, cached_training
from backend.core.stats import pairing
from backend.engines.rappo import filtering, linear, method, pairs, reference
from backend.engines.rappo.method import Array, Mask, Rule
from backend.engines.rappo.spec import Train

TOP, RATE = 1, 3e-3
SAMPLES, SAMPLE_TOKENS, MOST_SHOWN = 16, 12, 12
_COLUMNS = {
    "prompt": ("question", "instruction", "input", "context"),
    "chosen": ("preferred", "better", "accepted", "good"),
    "rejected": ("dispreferred", "worse", "bad"),
}


class _Learner:
    """One method's adapter, and what it dropped of each training pair."""

    def __init__(self, frozen: FrozenBlocks, rule: Rule, count: int, seed: int) -> None:
        self.model, self.rule, self.dropped = LoraModel(frozen, seed), rule, np.zeros(count)
        self._optimiser = ClippedAdamW(self.model.weights, RATE)
        self._rng = pairing.stream(seed, "dropping")

    @contextmanager
    def step(
        self, answers: list[PromptCompletion], margins: Array, rows: list[int], beta: float
    ) -> Iterator[tuple[Array, Mask]]:
        """Give a batch's losses and which pairs are dropped, to be shown, and then update."""
        own = reference.margins(self.model.score(answers))
        losses = torch.nn.functional.softplus(-beta * (own - own.new_tensor(margins)))
        seen = losses.detach().cpu().double().numpy().round(5)  # rounding errors break no tie
        gone = method.dropped(seen, margins, self.rule, self._rng)
        yield seen, gone
        self._optimiser.step(losses @ own.new_tensor(method.shares(gone, self.rule)))
        np.add.at(self.dropped, rows, gone)


@dataclass(frozen=True)
class _Trained:
    outcome: Outcome
    models: dict[str, LoraModel]
    opening: str


def _chosen(scorer: language.Scorer, settings: Train, upload: Upload | None) -> pairs.Pairs:
    if not upload:
        return pairs.imdb() if settings.dataset == "imdb" else pairs.generated()

    def build(prompt: str, chosen: str, rejected: str) -> pairs.Pair:
        if chosen == rejected:
            raise InputError("its two answers are the same")
        reference.encode(scorer, pair := pairs.Pair(prompt, f" {chosen}", f" {rejected}"))
        return pair

    rows, notes = read_examples(upload, settings, _COLUMNS, build, fewest=10)
    test = rows[: min(len(rows) // 5, settings.tested)]
    held = {pair.prompt for pair in test}
    if not (train := [pair for pair in rows if pair.prompt not in held]):
        raise InputError("No prompt is left to train on once some are held out. Add other prompts.")
    notes.append(f"{len(test)} pairs are held out, and no pair with their prompts is trained on.")
    return pairs.Pairs(train, test, upload.source, notes)


def _train(scorer: language.Scorer, settings: Train, upload: Upload | None) -> Steps[_Trained]:
    found, seed = _chosen(scorer, settings, upload), settings.seed
    flipped = linear.flips(len(found.train), settings.noise, seed)
    frozen = FrozenBlocks(scorer.model, TOP)
    untrained = LoraModel(frozen, seed)
    learners = {
        name: _Learner(frozen, rule, len(found.train), seed)
        for name, rule in method.contenders(filtering.rule_of(settings)).items()
    }
    curve: list[Record] = []
    batch: list[Record] = []

    def outcome(rows: list[Record], **tables: list[Record]) -> Outcome:
        return Outcome(
            metrics={filtering.KEYS[row["method"]]: row["accuracy"] for row in rows},
            tables={"methods": rows, "curve": curve, "batch": batch, **tables},
            notes=found.notes,
            data=[found.source],
        )

    def margins(model: LoraModel, answers: list[PromptCompletion]) -> Array:
        return np.asarray(reference.margins(model.evaluate(answers)), np.float64)

    batches = pairing.batches(len(found.train), settings.batch, seed)
    for step, rows in zip(range(1, settings.steps + 1), batches, strict=False):
        encoded = (
            reference.encode(scorer, found.train[i])[:: -1 if flipped[i] else 1] for i in rows
        )
        answers = [answer for both in encoded for answer in both]
        before, share = margins(untrained, answers), step / (settings.steps + 4)
        message, shown = f"Step {step} of {settings.steps}", [found.train[i] for i in rows]
        for name, learner in learners.items():
            with learner.step(answers, before, rows.tolist(), settings.beta) as (losses, gone):
                curve.append({"method": name, "step": step, "loss": losses.mean()})
                if name == "RAPPO":
                    batch[:] = filtering.batch(
                        shown, flipped[rows], before, losses, gone, learner.rule
                    )
                yield Progress(message=message, fraction=share, partial=outcome([]))

    spaced = found.test[:: -(-len(found.test) // settings.tested)]
    held = [answer for pair in spaced for answer in reference.encode(scorer, pair)]
    before, scores = margins(untrained, held), []
    for name, learner in learners.items():
        right = margins(learner.model, held) > before
        scores.append(filtering.summary(name, right, before, learner.dropped, flipped))
        yield Progress(message="Testing", fraction=share, partial=outcome(scores))
    times = learners["RAPPO"].dropped
    most = [i for i in np.argsort(-times, kind="stable")[:MOST_SHOWN] if times[i]]
    texts = filtering.labelled([found.train[i] for i in most], flipped[most])
    dropped = records(**texts, flipped=flipped[most], dropped=times[most].astype(int))
    models = {name: learners[name].model for name in ("DPO", "RAPPO")}
    opening = found.test[0].prompt if upload else "I thought this movie was"
    return _Trained(outcome(scores, dropped=dropped), models, opening)


def run(settings: Train, upload: Upload | None) -> Steps[Outcome]:
    """Train, then continue an opening before and after, with the same random draws."""
    scorer = yield from language.load(hub.DISTILGPT2.name)
    key = (settings.without("ask"), upload)
    trained = yield from cached_training(scorer, key, _train(scorer, settings, upload))
    outcome, opening = trained.outcome, settings.ask.strip() or trained.opening
    prompt, judge = scorer.prompt(opening, SAMPLE_TOKENS), (yield from sentiment.load())
    samples: list[Record] = []
    moods = {}
    writers = {"Untrained": scorer.model} | {n: one.model for n, one in trained.models.items()}
    for name, writer in writers.items():
        yield Progress(message="Writing", fraction=1, partial=outcome)
        draws = torch.Generator().manual_seed(settings.seed)
        written = generation.complete(
            writer, [prompt], SAMPLE_TOKENS, draws, SAMPLES, scorer.ends_line, pairs.TOP_K
        )
        texts = [scorer.decode(ids).rstrip() for ids in written]
        odds = judge.log_odds([judge.encode(opening + text)[-400:] for text in texts])
        positive = 1 / (1 + np.exp(-odds))
        moods[f"{name.lower()}_positive"] = float(positive.mean())
        samples += records(
            method=[name] * SAMPLES, prompt=[opening] * SAMPLES, text=texts, positive=positive
        )
    files = [
        model.download(f"the {name} adapter", f"{name.lower()}-adapter", hub.DISTILGPT2.name)
        for name, model in trained.models.items()
    ]
    own = [Source.typed()] * bool(settings.ask.strip())
    return Outcome(
        metrics=outcome.metrics | moods,
        tables=outcome.tables | {"samples": samples, "files": files},
        notes=[*outcome.notes, "What the model writes is not filtered."],
        data=outcome.data + own,
    )
