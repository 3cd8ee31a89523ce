import re

import pytest

from backend.core import catalog
from components.page import articles


@pytest.mark.parametrize("paper", catalog.papers(), ids=lambda paper: paper.id)
def test_every_formula_is_typeset_with_no_command_left_over(paper):
    written = "".join(articles.write(paper).values())
    formulas = re.findall("<math.*?</math>", written, re.DOTALL)
    assert len(formulas) == "".join(articles.sections(paper).values()).count("$$") / 2 > 0
    assert [formula for formula in formulas if "\\" in formula] == []


def test_the_teacher_reads_each_question_after_the_text_that_it_refers_to():
    written = "".join(articles.write(catalog.paper("polyshap")).values())
    assert "from the same 512 coalitions. And now? <b>" in written
