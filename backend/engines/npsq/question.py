"""One question, before and after a trick."""

from collections.abc import Sequence

from backend.core.contract.errors import InputError, quote
from backend.core.contract.results import Outcome, Record, Source, Steps, records
from backend.core.contract.settings import Upload
from backend.core.memo import Memo
from backend.core.models import language, loading
from backend.core.models.language import Scorer
from backend.engines.npsq import method, scoring, sets, tricks
from backend.engines.npsq.method import Item
from backend.engines.npsq.scoring import Known, Scored
from backend.engines.npsq.settings import NONE, SCORES, Question
from backend.engines.npsq.spec import PAPER


def _remembered(scorer: Scorer) -> Memo[Known]:
    return Memo(64)


def _score(scorer: Scorer, item: Item, settings: Question, base: Known) -> tuple[Scored, Known]:
    """Score what `base` lacks, as one batch that is remembered whole.

    Remembering single choices would make the last digits depend on who had asked what before.
    """
    examples = sets.examples(item, settings.shots)
    encoded = scoring.encode(scorer, method.prompts(item, settings.format, examples))
    memo, key = loading.derived(scorer, _remembered), (encoded.requests, tuple(base))
    known = memo.get(key) or memo.put(key, scoring.score(scorer, [encoded], base))
    return encoded.scored(known), known


def _options(item: Item, scored: Scored) -> list[Record]:
    return records(
        item=[0] * len(item.choices),
        option=range(len(item.choices)),
        text=item.choices,
        lq=scored.lq,
        l0=scored.l0,
        **{name: scored.scores[name] for name in ("normalised", "pmi", "npsq")},
    )


def _board(
    item: Item, scored: Scored, origins: Sequence[int | None], before: Scored
) -> list[Record]:
    """The choices and who picks them. A pick is flipped if that score picked another before."""
    rows = []
    for row, origin in zip(_options(item, scored), origins, strict=True):
        picked = [name for name, top in scored.picks.items() if row["option"] in top]
        flipped = [name for name in picked if origin not in before.picks[name]]
        rows.append(row | {"origin": origin, "picked_by": picked, "flipped": flipped})
    return rows


def _play(item: Item, settings: Question, before: Scored) -> tuple[Item, list[int | None]]:
    padded = settings.padded - 1 if settings.padded else before.picks["likelihood"][0]
    changed, origins = tricks.play(item, settings.plant, padded, settings.seed)
    if twice := changed.duplicate:
        raise InputError(f"With this trick, the choice {quote(twice)} appears twice.")
    return changed, origins


def run(settings: Question, upload: Upload | None) -> Steps[Outcome]:
    """Score the choices with each model, play the trick, and score what it changed."""
    question, opening = settings.question.strip(), settings.opening.strip()
    item = Item(question, settings.options, story=settings.story, opening=opening)
    table: list[Record] = []
    for model in settings.models:
        scorer = yield from language.load(model.name)
        before, known = _score(scorer, item, settings, {})
        if main := model == settings.models[0]:
            changed, origins = _play(item, settings, before)
        after, _ = _score(scorer, changed, settings, known)
        boards = {"before": _board(item, before, range(len(item.choices)), before)}
        if settings.plant != NONE:
            boards["after"] = _board(changed, after, origins, before)
        for stage, rows in boards.items():
            table += [{"model": model.name, "stage": stage} | row for row in rows]
        if main:
            scored = after
    notes = [f"{SCORES[n]} ends in a tie." for n, top in scored.picks.items() if len(top) > 1]
    if settings.story or opening:
        notes.append("An opening line or a passage's wording is in use: see More settings.")
    return Outcome(
        metrics={f"pick_{name}": top[0] for name, top in scored.picks.items()}
        | {"choice_sensitive": int(scored.sensitive("likelihood"))},
        tables={
            "options": _options(changed, scored),
            "picks": [{"score": n, "option": i} for n, top in scored.picks.items() for i in top],
            "prompts": [
                {"with_question": scored.prompts.asked, "without_question": scored.prompts.blind}
            ],
            "stages": table,
        },
        notes=notes,
        data=[_source(settings)],
    )


def _source(settings: Question) -> Source:
    """A question that was picked from our set is still ours."""
    ours = any(
        (settings.question, settings.options) == (entry.item.question, entry.item.choices)
        for entry in sets.ours().entries
    )
    typed = {"question", "choices"} & set(PAPER.typed(dict(settings)))
    return Source.typed("Your question") if typed and not ours else sets.OURS
