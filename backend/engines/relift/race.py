"""Four methods train the small transformer on the same questions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from safetensors.torch import save

from backend.core.contract.results import Outcome, Progress, Record, Steps
from backend.core.contract.rows import file_row
from backend.core.contract.settings import Upload
from backend.core.memo import Memo
from backend.core.models import generation
from backend.core.stats import pairing
from backend.engines.relift import digits, learning
from backend.engines.relift.learning import Exam, Learner
from backend.engines.relift.spec import METHODS, Train

BATCH, EXAMINED, EXAM_SAMPLES, CHECKS = 32, 128, 4, 10
RATES = (3e-4, 2e-3)  # of RL and of supervised steps


def exam(unseen: float, seed: int) -> Exam:
    """Held-out questions in the same mix as the training ones."""
    held = digits.questions(EXAMINED, unseen, pairing.stream(seed, "held out"), held_out=True)
    return Exam(digits.load(), digits.TASK, held, seed)


def train(
    settings: Train, names: Sequence[str] = tuple(METHODS)
) -> Iterator[tuple[int, dict[str, Learner], dict[str, Record]]]:
    """After each iteration: its number, the learners, and what each did."""
    recipe = learning.recipe(settings, settings.threshold, *RATES)
    learners = {name: Learner(digits.load(), digits.TASK, recipe, settings.seed) for name in names}
    rng, last = pairing.stream(settings.seed, "questions"), settings.iterations
    for iteration in range(1, last + 1):
        batch = digits.questions(BATCH, settings.unseen, rng, errors=settings.errors)
        ways = {name: learning.way_of(name, iteration, last) for name in learners}
        yield iteration, learners, {n: one.iterate(batch, ways[n]) for n, one in learners.items()}


@dataclass(frozen=True)
class _Trained:
    outcome: Outcome
    learners: dict[str, Learner]


_last: Memo[_Trained] = Memo(1)  # so that a new question needs no new training


def summarised(curve: list[Record], buffer: list[Record], test: Exam) -> Outcome:
    """A run so far. The curve's rows have a `method`, an `iteration` and the exam's scores."""
    latest = {row["method"]: row for row in curve}
    keys = {name: key.replace("-", "_") for key, name in METHODS.items()} | {
        "Untrained": "untrained"
    }
    return Outcome(
        metrics={
            f"{keys[name]}_{measure}": row[measure]
            for name, row in latest.items()
            for measure in ("accuracy", "hardest", "demonstrations")
        },
        tables={
            "scores": list(latest.values()),
            "curve": curve,
            "buffer": buffer,
            "tiers": [{"tier": name, "questions": size} for name, size in test.sizes.items()],
        },
        data=[digits.SOURCE],
    )


def _watched(settings: Train) -> Steps[_Trained]:
    test, last = exam(settings.unseen, settings.seed), settings.iterations
    start = {"method": "Untrained", "iteration": 0, "demonstrations": 0}
    curve, buffer = [start | test.scores(digits.load(), EXAM_SAMPLES)], []
    for iteration, learners, events in train(settings):
        buffer.append({"iteration": iteration} | events["relift"])
        if checked := iteration in (1, last) or iteration % -(-last // CHECKS) == 0:
            curve += [
                {
                    "method": METHODS[name],
                    "iteration": iteration,
                    "demonstrations": one.demonstrations,
                }
                | test.scores(one.model, EXAM_SAMPLES)
                for name, one in learners.items()
            ]
            outcome = summarised(curve, buffer, test)
        yield Progress(
            message=f"Iteration {iteration} of {last}",
            fraction=iteration / last,
            partial=outcome if checked else None,
        )
    return _Trained(outcome, learners)


def run(settings: Train, upload: Upload | None) -> Steps[Outcome]:
    """Train, then put the visitor's question to each model."""
    asked, key = digits.parse(settings.ask), settings.without("ask")
    trained = _last.get(key) or _last.put(key, (yield from _watched(settings)))
    models = {"Untrained": digits.load()} | {
        METHODS[n]: one.model for n, one in trained.learners.items()
    }
    answers = []
    for name, one in models.items():
        (ids,) = generation.complete(
            one.model, [asked.prompt], digits.TASK.longest, ends=digits.TASK.ends
        )
        answer = digits.written(ids)
        answers.append(
            {
                "method": name,
                "prompt": asked.text,
                "answer": answer,
                "right": answer == asked.answer,
            }
        )
    model = models["ReLIFT"].model
    about = {"config": model.config.to_json_string()}
    weights = file_row("ReLIFT's weights", "relift.safetensors", save(model.state_dict(), about))
    tables = trained.outcome.tables | {"answers": answers, "files": [weights]}
    return trained.outcome.model_copy(update={"tables": tables})
