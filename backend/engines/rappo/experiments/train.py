"""`rappo.train`: tune a language model with LoRA, by all four methods, and let it write."""

import math
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Literal

import numpy as np
import torch

from backend.core.contract.errors import InputError
from backend.core.contract.numerals import counted
from backend.core.contract.results import Outcome, Progress, Source, Steps
from backend.core.contract.settings import Upload
from backend.core.models import generation, hub, language, sentiment, tuning
from backend.core.models.continuations import PromptCompletion
from backend.core.models.tuning import FrozenBlocks, LoraModel, cached_training
from backend.core.stats import pairing
from backend.engines.rappo import method, preferences, reference, result_rows, variants, writing
from backend.engines.rappo.findings import LOSS_NAMES
from backend.engines.rappo.lora_policy import (
    LEARNING_RATE,
    TRAINED_BLOCKS,
    EncodedPairs,
    LoraPreferencePolicy,
)
from backend.engines.rappo.losses import LOSSES
from backend.engines.rappo.method import Array, Mask
from backend.engines.rappo.outputs import (
    RappoDroppedPairRow,
    RappoSampleRow,
    RappoTrainMetrics,
    RappoTrainTables,
    TrainOutcome,
)
from backend.engines.rappo.preferences import PreferenceData, PreferencePair
from backend.engines.rappo.spec import RappoTrainSettings

SAMPLES, SAMPLE_TOKENS = 16, 12
MOST_DROPPED_SHOWN = 12
_ACCURACY_METRICS: dict[str, Literal["rappo", "dpo", "random", "no_gate"]] = {
    "RAPPO": "rappo",
    **dict.fromkeys(LOSS_NAMES.values(), "dpo"),
    "Random dropping": "random",
    "No gate": "no_gate",
}
_SENTIMENT_METRICS: dict[str, Literal["untrained_positive", "dpo_positive", "rappo_positive"]] = {
    "Untrained": "untrained_positive",
    **dict.fromkeys(LOSS_NAMES.values(), "dpo_positive"),
    "RAPPO": "rappo_positive",
}


@dataclass(frozen=True)
class _TrainedPolicies:
    """What is kept of a training, so that a new opening needs no new training."""

    outcome: TrainOutcome
    models: dict[str, LoraModel]
    default_opening: str


def _read_pairs(
    scorer: language.Scorer, settings: RappoTrainSettings, upload: Upload
) -> PreferenceData:
    """Read a user's pairs, and hold out up to a fifth of them."""
    pairs, notes = reference.read_pairs(scorer, upload, settings)
    test = pairs[: min(len(pairs) // 5, settings.tested)]
    test_prompts = {pair.prompt for pair in test}
    train = [pair for pair in pairs if pair.prompt not in test_prompts]
    if not train:
        raise InputError("No prompt is left to train on once some are held out. Add other prompts.")
    notes.append(
        f"The test has {counted(len(test), 'held-out pair')}. No pair with a held-out prompt is "
        "trained on."
    )
    return PreferenceData(train, test, upload.source, notes)


def _data(
    scorer: language.Scorer, settings: RappoTrainSettings, upload: Upload | None
) -> PreferenceData:
    if upload:
        return _read_pairs(scorer, settings, upload)
    return preferences.imdb() if settings.dataset == "imdb" else preferences.generated()


def _most_dropped(
    pairs: list[PreferencePair], flipped: Mask, times_dropped: Array
) -> list[RappoDroppedPairRow]:
    return [
        {**result_rows.labelled_pair(pairs[i], bool(flipped[i])), "dropped": int(times_dropped[i])}
        for i in np.argsort(-times_dropped, kind="stable")[:MOST_DROPPED_SHOWN]
        if times_dropped[i]
    ]


def _train(
    scorer: language.Scorer, settings: RappoTrainSettings, upload: Upload | None
) -> Steps[_TrainedPolicies]:
    """Train the four methods side by side on the same batches, and then test each."""
    data, seed = _data(scorer, settings, upload), settings.seed
    flipped = preferences.draw_flips(len(data.train), settings.noise, seed)
    noisy_pairs = preferences.with_flips(data.train, flipped)
    frozen = FrozenBlocks(scorer.model, TRAINED_BLOCKS)
    reference_model = LoraModel(frozen, seed)  # a new adapter changes nothing
    rappo_rule = variants.rule_of(settings)
    baseline = LOSS_NAMES[settings.loss]
    rules = variants.compared_rules(rappo_rule, seed, baseline)
    recipe = LOSSES[settings.loss], settings.learning_rate or LEARNING_RATE, settings.rank
    policies = {name: LoraPreferencePolicy(frozen, seed, *recipe) for name in rules}
    times_dropped = {name: np.zeros(len(noisy_pairs)) for name in rules}
    metrics: RappoTrainMetrics = {}
    tables: RappoTrainTables = {"methods": [], "curve": [], "batch": []}

    def outcome() -> TrainOutcome:
        return Outcome(metrics=metrics, tables=tables, notes=data.notes, data=[data.source])

    batches = islice(pairing.batches(len(noisy_pairs), settings.batch, seed), settings.steps)
    for step, indices in enumerate(batches, 1):
        pairs = [noisy_pairs[i] for i in indices]
        answers = reference.encode(scorer, pairs)
        reference_margins = reference.evaluated_margins(reference_model, answers)
        batch = EncodedPairs(answers, reference_margins)
        message, fraction = f"Step {step} of {settings.steps}", step / (settings.steps + 4)
        for name, rule in rules.items():
            losses, dropped = method.training_step(
                policies[name], batch, reference_margins, settings.beta, rule
            )
            np.add.at(times_dropped[name], indices, dropped)
            tables["curve"].append({"method": name, "step": step, "loss": float(losses.mean())})
            if name == "RAPPO":
                tables["batch"] = result_rows.batch_rows(
                    pairs, flipped[indices], reference_margins, losses, dropped, rappo_rule
                )
            yield Progress(message=message, fraction=fraction, partial=outcome())

    stride = math.ceil(len(data.test) / settings.tested)
    test_answers = reference.encode(scorer, data.test[::stride])
    test_margins = reference.evaluated_margins(reference_model, test_answers)
    for name, policy in policies.items():
        correct = reference.evaluated_margins(policy.model, test_answers) > test_margins
        row = result_rows.method_row(name, correct, test_margins, times_dropped[name], flipped)
        tables["methods"].append(row)
        metrics[_ACCURACY_METRICS[name]] = row["accuracy"]
        yield Progress(message="Testing", fraction=fraction, partial=outcome())

    tables["dropped"] = _most_dropped(noisy_pairs, flipped, times_dropped["RAPPO"])
    models = {name: policies[name].model for name in (baseline, "RAPPO")}
    opening = data.test[0].prompt if upload else "I thought this movie was"
    return _TrainedPolicies(outcome(), models, opening)


def _sample(
    scorer: language.Scorer, model: Any, prompt: list[int], seed: int
) -> list[PromptCompletion]:
    """Sample continuations of a prompt. One seed gives every model the same random draws."""
    draws = torch.Generator().manual_seed(seed)
    continuations = generation.complete(
        model, [prompt], SAMPLE_TOKENS, draws, SAMPLES, scorer.ends_line, preferences.TOP_K
    )
    return [PromptCompletion(tuple(prompt), ids) for ids in continuations]


def run(settings: RappoTrainSettings, upload: Upload | None) -> Steps[TrainOutcome]:
    """Train, then continue an opening with the untrained model, the baseline's and RAPPO's."""
    scorer = yield from tuning.load(settings.model)
    key = (settings.without("ask"), upload)
    trained = yield from cached_training(scorer, key, _train(scorer, settings, upload))
    outcome = trained.outcome
    typed_opening = settings.ask.strip()
    opening = typed_opening or trained.default_opening
    prompt = scorer.prompt(opening, SAMPLE_TOKENS)
    judge = yield from sentiment.load()

    metrics = outcome.metrics.copy()
    samples: list[RappoSampleRow] = []
    models = {"Untrained": scorer.model} | {n: lora.model for n, lora in trained.models.items()}
    for name, model in models.items():
        yield Progress(message="Writing", fraction=1, partial=outcome)
        texts = _sample(scorer, model, prompt, settings.seed)
        scores = writing.judge_texts(scorer, judge, texts)
        metrics[_SENTIMENT_METRICS[name]] = float(scores.positive.mean())
        samples += writing.sample_rows(name, scorer, texts, scores)
    tables = outcome.tables.copy()
    tables["samples"] = samples
    tables["files"] = [
        lora.download(
            f"the {name} adapter", f"{name.lower()}-adapter", hub.base_name(settings.model)
        )
        for name, lora in trained.models.items()
    ]
    return replace(
        outcome,
        metrics=metrics,
        tables=tables,
        notes=[*outcome.notes, "What the model writes is not filtered."],
        data=[*outcome.data, Source.typed()] if typed_opening else outcome.data,
    )
