"""`dft.train`: train one adapter with SFT and one with DFT, then let them answer a question."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from backend.core.contract.results import Outcome, Progress, Source, Steps
from backend.core.contract.rows import AnswerRow
from backend.core.contract.settings import Upload
from backend.core.models import generation, hub, language, tuning
from backend.core.models.tuning import FrozenBlocks, LoraModel, TrainableModel, cached_training
from backend.engines.dft import data, evaluation, paired_training
from backend.engines.dft.data import FineTuningTask
from backend.engines.dft.evaluation import LOW_TEMPERATURE, LOW_TEMPERATURE_SFT
from backend.engines.dft.outputs import (
    DftCurveRow,
    DftHistogramRow,
    DftTrainMetrics,
    TrainOutcome,
)
from backend.engines.dft.paired_training import DftRecipe
from backend.engines.dft.spec import DftTrainSettings

NAMES = ("SFT", "DFT")
EVALUATIONS = 5
HISTOGRAM_BINS, HISTOGRAM_TOKENS = 10, 256
ANSWER_TOKENS = 64


@dataclass(frozen=True)
class _SftAndDftAdapters:
    """What a training leaves, so that a new question needs no new training."""

    outcome: TrainOutcome
    task: FineTuningTask
    models: list[LoraModel]


def _histogram(
    name: str, step: int, model: TrainableModel, task: FineTuningTask
) -> list[DftHistogramRow]:
    """Bin the probabilities that the model gives to a fixed sample of training tokens."""
    sample = [task.train[i] for i in np.random.default_rng(0).permutation(len(task.train))[:48]]
    tokens_so_far = np.cumsum([len(example.completion) for example in sample])
    enough = int((tokens_so_far < HISTOGRAM_TOKENS).sum()) + 1
    p = model.evaluate(sample[:enough]).log_p.exp().clamp(max=1)
    counts, edges = np.histogram(p, HISTOGRAM_BINS, (0, 1))
    return [
        DftHistogramRow(method=name, step=step, low=low, share=count / len(p))
        for low, count in zip(edges[:-1].tolist(), counts.tolist(), strict=True)
    ]


def _scores(
    name: str, step: int, model: TrainableModel, task: FineTuningTask, temperature: float = 1
) -> list[DftCurveRow]:
    rows: list[DftCurveRow] = []
    for test_set, examples in task.tests.items():
        measured = evaluation.measures(model, examples, temperature, task.also_right)
        accuracies = evaluation.accuracies(measured)
        rows.append({"method": name, "step": step, "set": test_set, **accuracies})
    return rows


def _outcome(
    task: FineTuningTask, curve: list[DftCurveRow], histograms: list[DftHistogramRow]
) -> TrainOutcome:
    latest = list({(row["method"], row["set"]): row for row in curve}.values())
    metrics: DftTrainMetrics = {}
    for row in latest:
        if row["method"] != LOW_TEMPERATURE_SFT:
            prefix = f"{row['method'].lower()}_{row['set']}"
            metrics[f"{prefix}_token_top"] = row["token_top"]
            metrics[f"{prefix}_answer_sampled"] = row["answer_sampled"]
    return Outcome(
        metrics=metrics,
        tables={"scores": latest, "curve": curve, "histograms": histograms},
        notes=task.notes,
        data=[task.source],
    )


def _train(
    scorer: language.Scorer, settings: DftTrainSettings, upload: Upload | None
) -> Steps[_SftAndDftAdapters]:
    task, steps = data.load(scorer, settings, upload), settings.steps
    task = replace(task, batch_size=settings.batch or task.batch_size)
    rate = settings.learning_rate or paired_training.LEARNING_RATE
    recipes = [DftRecipe(rate, power=0), DftRecipe(rate, settings.power, settings.floor)]
    evaluated_steps = {round(steps * share) for share in np.linspace(0, 1, EVALUATIONS + 1)}
    curve: list[DftCurveRow] = []
    histograms: list[DftHistogramRow] = []
    frozen = FrozenBlocks(scorer.model, paired_training.ADAPTED_BLOCKS)
    training = paired_training.train(frozen, task, recipes, steps, settings.seed, settings.rank)
    for step, models in enumerate(training):
        if step == 0:
            curve += _scores("Untrained", step, models[0], task)
        elif step in evaluated_steps:
            for name, model in zip(NAMES, models, strict=True):
                curve += _scores(name, step, model, task)
                histograms += _histogram(name, step, model, task)
        so_far = _outcome(task, curve, histograms) if step in evaluated_steps else None
        yield Progress(message=f"Step {step} of {steps}", fraction=step / steps, partial=so_far)
        if step == 0:  # only now, so that the first partial result comes sooner
            histograms += _histogram("Untrained", step, models[0], task)
    curve += _scores(LOW_TEMPERATURE_SFT, steps, models[0], task, LOW_TEMPERATURE)
    return _SftAndDftAdapters(_outcome(task, curve, histograms), task, models)


def run(settings: DftTrainSettings, upload: Upload | None) -> Steps[TrainOutcome]:
    """Train both adapters, then let them and the untrained model answer."""
    scorer = yield from tuning.load(settings.model)
    key = (settings.without("ask"), upload)
    trained = yield from cached_training(scorer, key, _train(scorer, settings, upload))
    outcome, typed = trained.outcome, settings.ask.strip()
    question = typed or trained.task.default_question
    prompt = trained.task.prompt(scorer, typed, ANSWER_TOKENS)
    ends = partial(trained.task.ends, scorer)
    answers = []
    models = [scorer.model, *(adapted.model for adapted in trained.models)]
    for name, model in zip(("Untrained", *NAMES), models, strict=True):
        yield Progress(message="Answering", fraction=1, partial=outcome)
        (ids,) = generation.complete(model, [prompt], ANSWER_TOKENS, ends=ends)
        answers.append(AnswerRow(method=name, prompt=question, answer=scorer.decode(ids).strip()))
    tables = outcome.tables.copy()
    tables["answers"] = answers
    tables["files"] = [
        model.download(
            f"the {name} adapter", f"{name.lower()}-adapter", hub.base_name(settings.model)
        )
        for name, model in zip(NAMES, trained.models, strict=True)
    ]
    sources = [*outcome.data, Source.typed()] if typed else outcome.data
    return replace(outcome, tables=tables, data=sources)
