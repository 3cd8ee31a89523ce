"""A user's questions as the model will be asked them."""

from string import ascii_uppercase

from backend.core.contract.errors import InputError
from backend.core.contract.settings import Upload
from backend.core.data.reading import previews
from backend.engines.npsq import columns, layouts
from backend.engines.npsq.settings import NpsqQuizSettings


def fill(upload: Upload, settings: NpsqQuizSettings, preview: previews.Preview) -> None:
    """Show each question with its choices and the right one."""
    table = preview.start(layouts.question_table(upload, settings))
    found = columns.QuizColumns([], [], "")
    try:
        found = columns.find(table, settings)
    finally:
        *passages, question = found.question or [""]
        slots = [*(("Passage", name) for name in passages or [""]), ("Question", question)]
        preview.offer(table, "question_column", slots, _joined, ["Passage"])
        slots = previews.numbered("Wrong choice" if found.apart else "Choice", found.choices)
        preview.offer(table, "choice_columns", slots, optional=[label for label, _ in slots[1:]])
        preview.offer_one(table, "answer_column", "Answer", lambda: found.answer)
    entries = layouts.entries(table, settings)

    def texts(i: int) -> list[str]:
        if fault := entries[i].fault:
            raise InputError(fault[0].lower() + fault[1:].removesuffix("."))
        item = entries[i].item
        lettered = [f"{a}) {c}" for a, c in zip(ascii_uppercase, item.choices, strict=False)]
        return [item.question, "\n".join(lettered), lettered[item.answer]]

    heads = [previews.head("Question", found.question), "Choices"]
    preview.show(table, [*heads, previews.head("Answer", [found.answer])], texts, table.notes)


def _joined(names: list[str]) -> str:
    return "+".join(filter(None, names))
