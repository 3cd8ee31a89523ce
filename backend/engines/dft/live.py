"""Training as the visitor watches, and asking the trained models something new."""

from dataclasses import dataclass, replace

import numpy as np

from backend.core.contract.results import Outcome, Progress, Record, Source, Steps, records
from backend.core.contract.settings import Upload
from backend.core.models import generation, hub, language
from backend.core.models.tuning import FrozenBlocks, LoraModel, TrainableModel, cached_training
from backend.engines.dft import data, training
from backend.engines.dft.spec import Train

NAMES = ("SFT", "DFT")
CHECKS, BINS, WATCHED_TOKENS, ANSWER_TOKENS = 5, 10, 256, 64


@dataclass(frozen=True)
class _Trained:
    outcome: Outcome
    task: data.Task
    models: list[LoraModel]


def _histogram(name: str, step: int, model: TrainableModel, task: data.Task) -> list[Record]:
    """Of the probabilities of some training tokens."""
    spaced = [task.train[i] for i in np.random.default_rng(0).permutation(len(task.train))[:48]]
    enough = int((np.cumsum([len(e.completion) for e in spaced]) < WATCHED_TOKENS).sum()) + 1
    p = model.evaluate(spaced[:enough]).log_p.exp().clamp(max=1)
    counts, edges = np.histogram(p, BINS, (0, 1))
    return records(method=[name] * BINS, step=[step] * BINS, low=edges[:-1], share=counts / len(p))


def _scores(
    name: str, step: int, model: TrainableModel, task: data.Task, heat: float = 1
) -> list[Record]:
    return [
        {"method": name, "step": step, "set": key, **training.scores(model, examples, heat)}
        for key, examples in task.tests.items()
    ]


def _outcome(task: data.Task, curve: list[Record], histograms: list[Record]) -> Outcome:
    latest = {(row["method"], row["set"]): row for row in curve}
    keys = {"Untrained": "untrained", "SFT": "sft", "DFT": "dft"}
    return Outcome(
        metrics={
            f"{keys[name]}_{group}_{measure}": row[measure]
            for (name, group), row in latest.items()
            for measure in ("token_top", "answer_sampled")
            if name in keys
        },
        tables={"scores": list(latest.values()), "curve": curve, "histograms": histograms},
        notes=task.notes,
        data=[task.source],
    )


def _train(scorer: language.Scorer, settings: Train, upload: Upload | None) -> Steps[_Trained]:
    task, steps = data.chosen(scorer, settings, upload), settings.steps
    recipes = [training.SFT, replace(training.DFT, power=settings.power, floor=settings.floor)]
    checks = {round(steps * share) for share in np.linspace(0, 1, CHECKS + 1)}
    curve: list[Record] = []
    histograms: list[Record] = []
    frozen = FrozenBlocks(scorer.model, training.TOP)
    for step, models in enumerate(training.train(frozen, task, recipes, steps, settings.seed)):
        partial = None
        for name, model in zip(NAMES if step else ["Untrained"], models, strict=False):
            if step in checks:
                curve += _scores(name, step, model, task)
                histograms += _histogram(name, step, model, task) if step else []
                partial = _outcome(task, curve, histograms)
        yield Progress(message=f"Step {step} of {steps}", fraction=step / steps, partial=partial)
        if not step:
            histograms += _histogram("Untrained", 0, models[0], task)
    curve += _scores(training.COOLED, steps, models[0], task, training.COOL)
    return _Trained(_outcome(task, curve, histograms), task, models)


def run(settings: Train, upload: Upload | None) -> Steps[Outcome]:
    """Train both, then let them and the untrained model answer."""
    scorer = yield from language.load(hub.SMOLLM2.name)
    key = (settings.without("ask"), upload)
    trained = yield from cached_training(scorer, key, _train(scorer, settings, upload))
    outcome, asked = trained.outcome, settings.ask.strip() or trained.task.asked
    prompt = scorer.prompt(trained.task.frame.format(asked), ANSWER_TOKENS)
    answers = []
    models = [scorer.model, *(one.model for one in trained.models)]
    for name, model in zip(("Untrained", *NAMES), models, strict=True):
        yield Progress(message="Answering", fraction=1, partial=outcome)
        (ids,) = generation.complete(model, [prompt], ANSWER_TOKENS, ends=scorer.ends_line)
        answers.append({"method": name, "prompt": asked, "answer": scorer.decode(ids).strip()})
    files = [
        model.download(f"the {name} adapter", f"{name.lower()}-adapter", hub.SMOLLM2.name)
        for name, model in zip(NAMES, trained.models, strict=True)
    ]
    own = [Source.typed()] * bool(settings.ask.strip())
    tables = outcome.tables | {"answers": answers, "files": files}
    return outcome.model_copy(update={"tables": tables, "data": outcome.data + own})
