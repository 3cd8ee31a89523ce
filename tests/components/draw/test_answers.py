import pytest

from backend.core.contract.rows import AnswerRow
from components.draw import answers
from tests.components.draw.visible import visible


@pytest.mark.parametrize(
    ("answer", "shown"),
    [
        ("", "No text"),
        ("\n ", "No text"),
        ("\n\n12", "↵↵12"),
        (" 7 + 5", "␣7 + 5"),
        ("<b>12</b>", "<b>12</b>"),
    ],
)
def test_an_answer_never_looks_blank(answer: str, shown: str) -> None:
    rows = [AnswerRow(method="DFT", prompt="7 + 5 =", answer=answer)]
    assert shown in visible(answers.answer_table(rows, []))
