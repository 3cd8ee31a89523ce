"""NPSQ with a real language model."""

import json
from dataclasses import dataclass

import numpy as np

from backend.core import datasets, language, stats
from backend.core.errors import InputError
from backend.core.results import Outcome, Progress, Source, Steps, records
from backend.core.settings import Upload
from backend.engines.npsq import method
from backend.engines.npsq.method import Array
from backend.engines.npsq.spec import ARC_EASY, PAPER, PLANTS, SCORES, Check, Question

OURS = Source(name="Paperplay's example questions", kind="model-written")
ARC = Source(name="ARC-Easy, dev split", kind="real", credit="Clark et al. 2018, CC BY-SA 4.0")


@dataclass(frozen=True)
class Item:
    """A question, its choices, and the index of the right one."""

    question: str
    choices: list[str]
    answer: int


def _log_probabilities(scorer: language.Scorer, prompts: method.Prompts) -> tuple[Array, Array]:
    return (
        language.continuations(scorer, prompts.asked, prompts.continuations),
        language.continuations(scorer, prompts.blind, prompts.continuations),
    )


def question(settings: Question, upload: Upload | None) -> Steps[Outcome]:
    """Score one question's choices, and say what each score picks."""
    scorer = yield from language.load(settings.model)
    choices = settings.options
    prompts = method.prompts(settings.question.strip(), choices, settings.format)
    lq, l0 = _log_probabilities(scorer, prompts)
    scores = method.scores(lq, l0, prompts.continuations)
    picks = {name: method.best(score) for name, score in scores.items()}
    return Outcome(
        metrics={f"pick_{name}": top[0] for name, top in picks.items()}
        | {"choice_sensitive": int(method.choice_sensitive(lq, l0))},
        tables={
            "options": records(
                item=[0] * len(choices),
                option=list(range(len(choices))),
                text=choices,
                lq=lq,
                l0=l0,
                normalised=scores["normalised"],
                pmi=scores["pmi"],
                npsq=scores["npsq"],
            ),
            "picks": [{"score": name, "option": i} for name, top in picks.items() for i in top],
            "prompts": [{"with_question": prompts.asked, "without_question": prompts.blind}],
        },
        notes=[f"{SCORES[name]} ends in a tie." for name, top in picks.items() if len(top) > 1],
        data=[Source(name="Your question", kind="user") if PAPER.typed(dict(settings)) else OURS],
    )


def _items(size: str) -> list[Item]:
    if size == "quick":
        lines = (PAPER.assets / "questions.jsonl").read_text(encoding="utf-8").splitlines()
        return [Item(**json.loads(line)) for line in lines]
    return [
        Item(
            row["question"]["stem"],
            [choice["text"] for choice in row["question"]["choices"]],
            [choice["label"] for choice in row["question"]["choices"]].index(row["answerKey"]),
        )
        for row in datasets.lines(ARC_EASY)
    ]


def claim(settings: Check, upload: Upload | None) -> Steps[Outcome]:
    """Swap one wrong choice per question for each plant, and count the picks that go to it."""
    rng = np.random.default_rng(settings.seed)
    items = _items(settings.size)
    if settings.questions > len(items):
        raise InputError(f"This size has only {len(items)} questions; lower Items (items).")
    scorer = yield from language.load(settings.model)
    fooled: dict[str, list[list[bool]]] = {name: [] for name in SCORES}
    right: dict[str, list[bool]] = {name: [] for name in SCORES}
    for done, index in enumerate(rng.permutation(len(items))[: settings.questions], 1):
        item, n = items[index], len(items[index].choices)
        # In cloze format no choice sees another, so the plants can be scored alongside.
        prompts = method.prompts(item.question, [*item.choices, *PLANTS.values()], "cloze")
        scores = method.scores(*_log_probabilities(scorer, prompts), prompts.continuations)
        replaced = rng.choice([i for i in range(n) if i != item.answer])
        for name, score in scores.items():
            right[name].append(score[:n].argmax() == item.answer)
            fooled[name].append((score[n:] > np.delete(score[:n], replaced).max()).tolist())
        outcome = _compare(fooled, right, settings)
        yield Progress(
            message="Scoring questions", fraction=done / settings.questions, partial=outcome
        )
    return outcome


def _compare(
    fooled: dict[str, list[list[bool]]], right: dict[str, list[bool]], settings: Check
) -> Outcome:
    share = {name: np.mean(rows, axis=1) for name, rows in fooled.items()}
    sturdier = min(("likelihood", "normalised"), key=lambda name: share[name].mean())
    effect = stats.bootstrap_mean(share[sturdier] - share["npsq"], settings.seed)
    roles = {
        "npsq": "paper",
        "likelihood": "baseline",
        "normalised": "baseline",
        "pmi": "reference",
    }
    accuracy = {name: float(np.mean(hits)) for name, hits in right.items()}
    by_plant = {
        f"{plant}_{name}": rate
        for name, rows in fooled.items()
        for plant, rate in zip(PLANTS, np.mean(rows, axis=0), strict=True)
    }
    return Outcome(
        metrics={"effect": effect.value}
        | {f"accuracy_{name}": value for name, value in accuracy.items()}
        | by_plant,
        tables={
            "methods": [
                stats.method_row(
                    SCORES[name], role, stats.bootstrap_mean(share[name], settings.seed)
                )
                for name, role in roles.items()
            ]
        },
        claim=stats.judge(PAPER.claim.statement, effect),
        notes=[
            "Accuracy with nothing planted: "
            + ", ".join(f"{SCORES[name]} {value:.0%}" for name, value in accuracy.items())
            + ". Chance is about 25%."
        ],
        data=[ARC if settings.size == "full" else OURS],
    )
