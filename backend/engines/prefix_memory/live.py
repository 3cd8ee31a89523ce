"""Training as the visitor watches, and asking the trained models something new."""

from dataclasses import dataclass

import torch

from backend.core.contract.results import Outcome, Progress, Record, Source, Steps, records
from backend.core.contract.settings import Upload
from backend.core.models import hub, language, packing
from backend.core.models.tuning import cached_training
from backend.engines.prefix_memory import data, method, training
from backend.engines.prefix_memory.spec import FILLER, LORA, MEMORY, PREFIX, UNTRAINED, Train
from backend.engines.prefix_memory.tuners import Tuner

CHECKS, EIGENVALUES = 3, 20
_KEYS = {UNTRAINED: "untrained", MEMORY: "memory", PREFIX: "prefix", LORA: "lora"}


@dataclass(frozen=True)
class _Trained:
    outcome: Outcome
    task: data.Task
    tuners: dict[str, Tuner]


def _tested(tuner: Tuner, task: data.Task) -> tuple[float, torch.Tensor]:
    """Accuracy, and what the last layer's heads put out at each answer."""
    prompts = [example.prompt for example in task.test]
    looks = [
        tuner.look(prompts[part], tuner.prefix, [0] * len(prompts[part]))
        for part in packing.parts(prompts)
    ]
    states = torch.cat([look.states for look in looks])
    return training.right(states, task), torch.cat([look.outputs[-1] for look in looks])


def _train(scorer: language.Scorer, settings: Train, upload: Upload | None) -> Steps[_Trained]:
    task, steps, seed = data.chosen(scorer, settings, upload), settings.steps, settings.seed
    tables: dict[str, list[Record]] = {
        name: [] for name in ("curve", "losses", "filler", "spectra")
    }
    sizes: dict[str, int] = {}

    def outcome() -> Outcome:
        latest = {_KEYS[row["method"]]: row["accuracy"] for row in tables["curve"]}
        metrics = latest | sizes | {"chance": 1 / len(task.labels.names)}
        return Outcome(metrics=metrics, tables=tables, notes=task.notes, data=[task.source])

    untrained, plain = _tested(base := Tuner(scorer.model), task)
    tables["curve"].append({"method": UNTRAINED, "step": 0, "accuracy": untrained})
    yield Progress(message="Starting", fraction=0, partial=outcome())
    tuners = training.fresh(scorer, task, seed, settings.prefix, settings.start, settings.feature)
    sizes |= {f"{_KEYS[n]}_weights": sum(w.numel() for w in t.weights) for n, t in tuners.items()}
    runs = [training.train(t, task, training.RATES[n], steps, seed) for n, t in tuners.items()]
    checks, shifts = {round(steps * (i + 1) / CHECKS) for i in range(CHECKS)}, {}
    for step, losses in enumerate(zip(*runs, strict=True), 1):
        tables["losses"] += records(method=list(tuners), step=[step] * len(runs), loss=losses)
        for name, tuner in tuners.items() if step in checks else ():
            right, outputs = _tested(tuner, task)
            shifts[name] = outputs - plain
            tables["curve"].append({"method": name, "step": step, "accuracy": right})
        yield Progress(
            message=f"Step {step} of {steps}", fraction=0.8 * step / steps, partial=outcome()
        )
    for name, shift in shifts.items():
        shares = method.spectrum(shift.cpu())[: min(EIGENVALUES, len(shift) - 1)].tolist()
        tables["spectra"] += [
            {"method": name, "rank": i, "share": s} for i, s in enumerate(shares, 1)
        ]
    lengths = [FILLER // 4, FILLER]
    for done, (name, tuner) in enumerate(tuners.items() if settings.stretch else ()):
        past = tuner.after(data.filler(scorer))
        found = [training.accuracy(tuner, task, past[: len(tuner.prefix) + n]) for n in lengths]
        found.insert(0, outcome().metrics[_KEYS[name]] or 0)
        tables["filler"] += records(
            method=[name] * len(found), filler=[0, *lengths], accuracy=found
        )
        yield Progress(message="Longer inputs", fraction=0.85 + 0.05 * done, partial=outcome())
    return _Trained(outcome(), task, {UNTRAINED: base} | tuners)


def run(settings: Train, upload: Upload | None) -> Steps[Outcome]:
    """Train all three, then let them and the untrained model classify one text."""
    scorer = yield from language.load(hub.DISTILGPT2.name)
    own = data.typed(scorer, settings.ask) if settings.ask.strip() else None
    key = (settings.without("ask"), upload)
    trained = yield from cached_training(scorer, key, _train(scorer, settings, upload))
    labels, first, answers = trained.task.labels, trained.task.test[0], []
    for name, tuner in trained.tuners.items():
        with torch.no_grad():
            chance, label = labels.logits(tuner.states([own or first.prompt]))[0].softmax(0).max(0)
        answer = {"answer": f"{labels.names[label]} ({chance:.0%})"}
        marked = {"right": None if own else int(label) == first.label}
        answers.append(
            {"method": name, "prompt": settings.ask.strip() or first.text} | answer | marked
        )
    about = {"model": hub.DISTILGPT2.name, "frame": data.FRAME, "labels": labels.described()}
    files = [tuner.download(about) for tuner in trained.tuners.values() if tuner.weights]
    outcome, typed = trained.outcome, [Source.typed()] * bool(own)
    tables = outcome.tables | {"answers": answers, "files": files}
    return outcome.model_copy(update={"tables": tables, "data": outcome.data + typed})
