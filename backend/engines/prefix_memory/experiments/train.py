"""`prefix-memory.train`: train all three methods, and ask the trained models something new."""

from dataclasses import dataclass, replace
from typing import Literal

import torch
from torch import Tensor

from backend.core.contract.numerals import percent
from backend.core.contract.results import Outcome, Progress, Source, Steps
from backend.core.contract.rows import AnswerRow
from backend.core.contract.settings import Upload
from backend.core.models import hub, language, packing, tuning
from backend.core.models.tuning import cached_training
from backend.engines.prefix_memory import data, few_shot, method
from backend.engines.prefix_memory.architectures import FAMILIES
from backend.engines.prefix_memory.data import IntentTask
from backend.engines.prefix_memory.findings import (
    LORA,
    MEMORY,
    PREFIX,
    RANDOM_PREFIX,
    UNTRAINED,
    MethodName,
)
from backend.engines.prefix_memory.outputs import (
    PrefixMemoryFillerRow,
    PrefixMemorySpectrumRow,
    PrefixMemoryTrainMetrics,
    PrefixMemoryTrainTables,
    TrainOutcome,
)
from backend.engines.prefix_memory.spec import LONGEST_FILLER, PrefixMemoryTrainSettings
from backend.engines.prefix_memory.tuners import Tuner

TESTS_DURING_TRAINING = 3
MOST_EIGENVALUES = 20
FILLER_LENGTHS = (LONGEST_FILLER // 4, LONGEST_FILLER)
_ACCURACY_METRICS: dict[MethodName, Literal["untrained", "memory", "prefix", "lora"]] = {
    UNTRAINED: "untrained",
    MEMORY: "memory",
    PREFIX: "prefix",
    LORA: "lora",
}
_SIZE_METRICS: dict[MethodName, Literal["memory_weights", "prefix_weights", "lora_weights"]] = {
    MEMORY: "memory_weights",
    PREFIX: "prefix_weights",
    LORA: "lora_weights",
}


@dataclass(frozen=True)
class _TrainedTuners:
    """What is kept of a training, so that a new question needs no new training."""

    outcome: TrainOutcome
    task: IntentTask
    tuners: dict[MethodName, Tuner]


def _test(tuner: Tuner, task: IntentTask) -> tuple[float, Tensor]:
    """The test accuracy, and the output of the last layer's heads at each test example's answer."""
    prompts = [example.prompt for example in task.test]
    traces = [
        tuner.trace(prompts[part], tuner.past, [0] * len(prompts[part]))
        for part in packing.parts(prompts)
    ]
    accuracy = few_shot.accuracy_of_states(torch.cat([trace.states for trace in traces]), task)
    return accuracy, torch.cat([trace.head_outputs[-1] for trace in traces])


def _metrics(
    accuracies: dict[MethodName, float], tuners: dict[MethodName, Tuner], task: IntentTask
) -> PrefixMemoryTrainMetrics:
    metrics: PrefixMemoryTrainMetrics = {}
    for name, accuracy in accuracies.items():
        metrics[_ACCURACY_METRICS[name]] = accuracy
    for name, tuner in tuners.items():
        metrics[_SIZE_METRICS[name]] = sum(weight.numel() for weight in tuner.weights)
    metrics["chance"] = 1 / len(task.labels.names)
    return metrics


def _spectrum_rows(name: str, shifts: Tensor) -> list[PrefixMemorySpectrumRow]:
    count = min(MOST_EIGENVALUES, len(shifts) - 1)  # n centred shifts span n − 1 directions
    shares = method.shift_spectrum(shifts.cpu())[:count].tolist()
    return [
        PrefixMemorySpectrumRow(method=name, rank=rank, share=share)
        for rank, share in enumerate(shares, 1)
    ]


def _filler_rows(
    name: str, tuner: Tuner, task: IntentTask, filler: list[int]
) -> list[PrefixMemoryFillerRow]:
    past = tuner.past_of(filler)
    rows = []
    for length in FILLER_LENGTHS:
        accuracy = few_shot.accuracy(tuner, task, past[: len(tuner.past) + length])
        rows.append(PrefixMemoryFillerRow(method=name, filler=length, accuracy=accuracy))
    return rows


def _learning_rate(name: MethodName, settings: PrefixMemoryTrainSettings) -> float:
    is_random = name == PREFIX and settings.start == "random"
    tuned = few_shot.learning_rate(settings.model, RANDOM_PREFIX if is_random else name)
    return settings.learning_rate or tuned


def _train(
    scorer: language.Scorer, settings: PrefixMemoryTrainSettings, upload: Upload | None
) -> Steps[_TrainedTuners]:
    """Train the three methods side by side on the same batches, testing them as they go."""
    task, steps, seed = data.task_of(scorer, settings, upload), settings.steps, settings.seed
    recipe, hint, notes = few_shot.recipe_for(settings.model), None, task.notes
    recipe = replace(recipe, batch_size=settings.batch or recipe.batch_size)
    if recipe.hinted:
        hint = few_shot.hint_of(scorer, task)
        notes = [*notes, f"Every method first reads: “{few_shot.instruction(task).strip()}”"]
    tables: PrefixMemoryTrainTables = {"curve": [], "losses": [], "filler": [], "spectra": []}
    accuracies: dict[MethodName, float] = {}
    tuners: dict[MethodName, Tuner] = {}

    def outcome() -> TrainOutcome:
        metrics = _metrics(accuracies, tuners, task)
        return Outcome(metrics=metrics, tables=tables, notes=notes, data=[task.source])

    untrained = Tuner(scorer.model, hint)
    accuracies[UNTRAINED], untrained_outputs = _test(untrained, task)
    tables["curve"].append({"method": UNTRAINED, "step": 0, "accuracy": accuracies[UNTRAINED]})
    yield Progress(message="Starting", fraction=0, partial=outcome())

    tuners |= few_shot.new_tuners(
        scorer, task, seed, settings.prefix, settings.start, settings.feature, hint, settings.rank
    )
    trainings = [
        few_shot.train(tuner, task, _learning_rate(name, settings), steps, seed, recipe)
        for name, tuner in tuners.items()
    ]
    tests = range(1, TESTS_DURING_TRAINING + 1)
    test_steps = {round(steps * test / TESTS_DURING_TRAINING) for test in tests}
    shifts = {}
    for step, losses in enumerate(zip(*trainings, strict=True), 1):
        for (name, tuner), loss in zip(tuners.items(), losses, strict=True):
            tables["losses"].append({"method": name, "step": step, "loss": loss})
            if step in test_steps:
                accuracies[name], outputs = _test(tuner, task)
                shifts[name] = outputs - untrained_outputs
                tables["curve"].append({"method": name, "step": step, "accuracy": accuracies[name]})
        yield Progress(
            message=f"Step {step} of {steps}", fraction=0.8 * step / steps, partial=outcome()
        )

    for name, shift in shifts.items():
        tables["spectra"] += _spectrum_rows(name, shift)
    if settings.stretch:
        for done, (name, tuner) in enumerate(tuners.items()):
            # `or 0`: the result holds an accuracy of zero as the integer here.
            without_filler = accuracies[name] or 0
            tables["filler"].append({"method": name, "filler": 0, "accuracy": without_filler})
            tables["filler"] += _filler_rows(name, tuner, task, data.filler(scorer))
            yield Progress(message="Longer inputs", fraction=0.85 + 0.05 * done, partial=outcome())
    return _TrainedTuners(outcome(), task, {UNTRAINED: untrained, **tuners})


def run(settings: PrefixMemoryTrainSettings, upload: Upload | None) -> Steps[TrainOutcome]:
    """Train all three, then let them and the untrained model classify one text."""
    scorer = yield from tuning.load(settings.model, FAMILIES)
    question = settings.ask.strip()
    typed_prompt = data.visitors_prompt(scorer, settings.ask) if question else None
    key = (settings.without("ask"), upload)
    trained = yield from cached_training(scorer, key, _train(scorer, settings, upload))

    labels, example = trained.task.labels, trained.task.test[0]
    answers = []
    for name, tuner in trained.tuners.items():
        with torch.no_grad():
            logits = labels.logits(tuner.states([typed_prompt or example.prompt]))[0]
        probability, label = logits.softmax(0).max(0)
        answers.append(
            AnswerRow(
                method=name,
                prompt=question or example.text,
                answer=f"{labels.names[label]} ({percent(float(probability))})",
                right=None if question else int(label) == example.label,
            )
        )
    base = hub.base_name(settings.model)
    about = {"model": base, "frame": data.TEMPLATE, "labels": labels.described()}
    if few_shot.recipe_for(settings.model).hinted:
        about["hint"] = few_shot.instruction(trained.task)
    outcome = trained.outcome
    tables = outcome.tables.copy()
    tables["answers"] = answers
    tables["files"] = [tuner.download(about) for tuner in trained.tuners.values() if tuner.weights]
    sources = [*outcome.data, Source.typed()] if question else outcome.data
    return replace(outcome, tables=tables, data=sources)
