"""A search among the visitor's own prompts, in which SmolLM2 really answers every pull."""

from dataclasses import dataclass

import numpy as np

from backend.core.contract.errors import InputError
from backend.core.contract.results import Outcome, Progress, Record, Source, Steps, records
from backend.core.contract.settings import Upload
from backend.core.data.reading.examples import check_length, read_examples
from backend.core.models import hub, language
from backend.core.models.tuning import cached_training
from backend.core.stats import pairing
from backend.engines.prompt_bandits import answering, scoring, tables
from backend.engines.prompt_bandits.search import Plan, Search
from backend.engines.prompt_bandits.spec import MOST_LIVE, PAPER, Live

AT_ONCE = 8
_COLUMNS = {
    "input": ("text", "document", "article", "passage", "source", "abstract"),
    "reference": ("summary", "target", "output", "answer", "tldr"),
}
_NEW = (
    "A baker has built an oven that is heated by mirrors on her roof. On a clear day it bakes two "
    "hundred loaves and uses no fuel. When it is cloudy, she makes biscuits, which need less heat."
)


@dataclass(frozen=True)
class _Task:
    prompts: list[str]
    examples: list[tuple[str, str]]
    source: Source
    notes: list[str]


def _lines(typed: str) -> list[str]:
    return list(dict.fromkeys(line.strip() for line in typed.splitlines() if line.strip()))


def _task(scorer: language.Scorer, settings: Live, upload: Upload | None) -> _Task:
    """A file's own column of prompts takes the place of the typed ones."""
    listed: list[str] = []

    def build(text: str, reference: str, prompt: str) -> tuple[str, str]:
        listed.append(prompt)
        check_length(len(scorer.encode(f"{text} {reference}")))
        return text, reference

    examples, source, notes = tables.passages(), tables.PASSAGES, list[str]()
    if upload:
        wanted = _COLUMNS | {"prompt": ("prompts", "instruction")}
        examples, notes = read_examples(upload, settings, wanted, build, fewest=2, optional=1)
        source = upload.source
    prompts = sorted(set(listed) - {""}) or _lines(settings.prompts)
    if not 2 <= len(prompts) <= MOST_LIVE:
        raise InputError(f"It takes 2 to {MOST_LIVE} different prompts, not {len(prompts)}.")
    if any(listed):
        notes.append("The file's prompts are used, each on every example, and not the typed ones.")
    longest = max((text for text, _ in examples), key=lambda text: len(scorer.encode(text)))
    for prompt in prompts:
        answering.question(scorer, prompt, longest)
    return _Task(prompts, list(dict.fromkeys(examples)), source, notes)


def _outcome(
    task: _Task, search: Search, pulls: list[Record], begun: dict[str, str] | None = None
) -> Outcome:
    """`begun` holds, by prompt, answers that are still being written."""
    own = [[row for row in pulls if row["prompt"] == prompt] for prompt in task.prompts]
    first, second = (
        [np.mean([row[key] for row in rows]) if rows else None for rows in own]
        for key in ("rouge", "brevity")
    )
    return Outcome(
        metrics={"pulls": len(pulls), "size": len(search.answer)},
        tables={
            "prompts": records(
                prompt=task.prompts,
                first=first,
                second=second,
                pulls=list(map(len, own)),
                state=list(search.states),
                sample=[
                    rows[0]["answer"] if rows else (begun or {}).get(prompt, "")
                    for prompt, rows in zip(task.prompts, own, strict=True)
                ],
            ),
            "pulls": pulls,
        },
        notes=task.notes,
        data=[task.source],
    )


def _search(scorer: language.Scorer, settings: Live, upload: Upload | None) -> Steps[Outcome]:
    """A prompt's nth pull is on the nth example of one shuffled list, the same for all prompts."""
    task = _task(scorer, settings, upload)
    threshold = settings.threshold if settings.goal == "feasible" else None
    plan = Plan(settings.tries * len(task.prompts), settings.schedule, threshold=threshold)
    search = Search(plan, np.ones((len(task.prompts), 1)), settings.seed)
    order = pairing.stream(settings.seed, "examples").permutation(len(task.examples))
    pulls: list[Record] = []
    while not search.over:
        arms, before = search.wanted(), len(pulls)
        turns = [search.pulls[arm] + (arms[:i] == arm).sum() for i, arm in enumerate(arms)]
        waiting = [
            (task.prompts[a], order[t % len(order)]) for a, t in zip(arms, turns, strict=True)
        ]
        while waiting:
            size = AT_ONCE if pulls else 2
            part, waiting = waiting[:size], waiting[size:]
            for said in answering.writing(scorer, [(p, task.examples[e][0]) for p, e in part]):
                if not pulls:
                    begun = {prompt: text for (prompt, _), text in zip(part, said, strict=True)}
                    yield Progress(message="Writing", partial=_outcome(task, search, [], begun))
            pulls += records(
                prompt=[prompt for prompt, _ in part],
                example=[example for _, example in part],
                answer=said,
                rouge=[
                    scoring.rouge_l(a, task.examples[e][1])
                    for a, (_, e) in zip(said, part, strict=True)
                ],
                brevity=scoring.brevity([len(scoring.words(answer)) for answer in said]),
            )
            message, partial = f"{len(pulls)} answers", _outcome(task, search, pulls)
            yield Progress(message=message, fraction=len(pulls) / plan.budget, partial=partial)
        search.tell(arms, np.reshape([[r["rouge"], r["brevity"]] for r in pulls[before:]], (-1, 2)))
    return _outcome(task, search, pulls)


def run(settings: Live, upload: Upload | None) -> Steps[Outcome]:
    """Search, then try the chosen prompts on a new text."""
    scorer = yield from language.load(hub.SMOLLM2.name)
    key = (settings.without("ask"), upload)
    outcome = yield from cached_training(scorer, key, _search(scorer, settings, upload))
    yield Progress(message="Trying the chosen prompts", fraction=1, partial=outcome)
    chosen = [row["prompt"] for row in outcome.tables["prompts"] if row["state"] == "accepted"]
    asked = settings.ask.strip() or _NEW
    said = answering.answers(scorer, [(prompt, asked) for prompt in chosen])
    own = [Source.typed()] * bool(PAPER.typed(dict(settings)))
    more = {"answers": records(prompt=chosen, text=[asked] * len(chosen), answer=said)}
    return outcome.model_copy(update={"tables": outcome.tables | more, "data": outcome.data + own})
