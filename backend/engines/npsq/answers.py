"""Which choice an answer names. The whole file settles how its answers are to be read."""

import re
from collections import Counter
from dataclasses import dataclass

from backend.core.contract.errors import InputError, quote

_WAYS = {
    "label": "the choices' own labels",
    "letter": "letters",
    "text": "the choice's text",
    "zero": "counted from 0",
    "one": "counted from 1",
}


@dataclass(frozen=True)
class Row:
    """A question as the file gives it."""

    question: str
    choices: tuple[str, ...]
    labels: list[str]
    answer: str


def _readings(row: Row) -> dict[str, int]:
    """The choice that the answer names, in each way of reading that names one."""
    found, answer = {}, row.answer
    if letter := re.fullmatch(r"\(?([A-Z])[.)]?", answer, re.I | re.A):
        found["letter"] = ord(letter[1].upper()) - ord("A")
    if number := re.fullmatch(r"(\d{1,3})(\.0*)?", answer, re.A):
        found |= {"zero": int(number[1]), "one": int(number[1]) - 1}
    folded = [choice.casefold() for choice in row.choices]
    if answer and answer.casefold() in folded:
        exact = answer in row.choices
        found["text"] = row.choices.index(answer) if exact else folded.index(answer.casefold())
    if answer and answer in row.labels:
        found["label"] = row.labels.index(answer)
    return {way: index for way, index in found.items() if 0 <= index < len(row.choices)}


def settle(rows: list[Row], asked: str, notes: list[str]) -> list[int | None]:
    """Each row's right choice, or None. Where ways disagree, the one that fits more rows wins."""
    readings = list(map(_readings, rows))
    if asked != "auto":
        return [each.get(asked) for each in readings]
    readings = [{"label": each["label"]} if "label" in each else each for each in readings]
    fits = Counter(way for each in readings for way in each)
    if fits["zero"] != fits["one"]:  # a file counts in one way, so a number outside it is a slip
        loser = min(("zero", "one"), key=lambda way: fits[way])
        readings = [{w: i for w, i in each.items() if w != loser} for each in readings]
    found: list[int | None] = []
    used: Counter[str] = Counter()
    for row, each in zip(rows, readings, strict=True):
        most = max((fits[way] for way in each), default=0)
        best = {way: index for way, index in each.items() if fits[way] == most}
        if len(set(best.values())) > 1:
            raise InputError(
                f"The answers are ambiguous: {quote(row.answer)} could be "
                f"{' or '.join(_WAYS[way] for way in best)}, and no row settles it. "
                f"Set Answers are (answers) to {' or '.join(best)}."
            )
        found.append(next(iter(best.values()), None))
        used.update(list(best)[:1])
    if used:
        notes.append(f"Answers were read as: {'; '.join(_WAYS[way] for way in used)}.")
    return found
