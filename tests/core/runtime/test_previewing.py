"""The first rows of an upload, as its engine will use them."""

import io
import subprocess
import sys

import pandas as pd
import pytest

from backend.core import catalog
from backend.core.contract import config
from backend.core.contract.settings import Upload
from backend.core.runtime.jobs import Job
from backend.core.runtime.previewing import preview
from components.page.preview import write
from tests.core.data.files import case, lines

TEMPLATES = {
    e.name: paper.assets / e.input.template
    for paper in catalog.papers()
    for e in paper.experiments
    if e.input and e.input.is_previewed
} | dict.fromkeys(
    ("emg.zero-shot", "emg.claim"), case("emg-logger.txt")
)  # the template is MATLAB's


def shown(experiment, file, **values):
    return preview(Job.create(experiment, values, file))


def menu(found, label):
    return next(one for one in found.menus if one.label == label)


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_template_is_previewed_and_each_menu_does_what_it_says(name):
    first = shown(name, TEMPLATES[name])
    assert not first.fault
    assert {len(row.cells) for row in first.rows} == {len(first.heads)}
    for one in first.menus:
        assert (
            shown(name, TEMPLATES[name], **{one.setting: one.options[one.chosen]}).rows
            == first.rows
        )
        if one.chosen:
            other, value = next((n, v) for n, v in one.options.items() if n not in ("", one.chosen))
            after = shown(name, TEMPLATES[name], **{one.setting: value})
            assert other in [m.chosen for m in after.menus if m.setting == one.setting]
            assert after.rows != first.rows


def test_previews_import_no_model_library():
    code = (
        "import sys; from backend.core import catalog\n"
        "for paper in catalog.papers():\n"
        "    inputs = [e.input for e in paper.experiments if e.input]\n"
        "    [paper.function(wanted.preview) for wanted in inputs if wanted.preview]\n"
        "print(sorted({'torch', 'sklearn', 'transformers'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=config.ROOT).strip() == b"[]"


def test_a_refused_table_shows_its_own_rows_and_the_menus_that_mend_it():
    file = Upload("a.csv", b'"Frage, kurz",Antwort\nWas?,Das.\n')
    found = shown("dft.train", file)
    assert "no column for the prompt" in found.fault
    assert found.rows[0].cells == ["Was?", "Das."]
    found = shown("dft.train", file, columns=menu(found, "Response").options["Antwort"])
    found = shown("dft.train", file, columns=menu(found, "Prompt").options["Frage, kurz"])
    assert (found.fault, found.heads) == ("", ["Prompt (Frage, kurz)", "Response (Antwort)"])


def test_choosing_another_roles_column_exchanges_the_two():
    file = case("implicit-prompt.jsonl")
    swapped = menu(shown("rappo.train", file), "Chosen").options["rejected"]
    row = shown("rappo.train", file, columns=swapped).rows[0]
    assert row.cells == ["The kettle I bought is", "awful.", "lovely."]


def test_a_sheet_can_be_chosen_even_if_the_first_is_refused():
    with pd.ExcelWriter(file := io.BytesIO()) as book:
        pd.DataFrame({"about": ["us"]}).to_excel(book, sheet_name="Cover", index=False)
        pd.DataFrame({"prompt": ["Q"], "response": ["A"]}).to_excel(book, sheet_name="Data")
    upload = Upload("a.xlsx", file.getvalue())
    assert list(menu(shown("dft.train", upload), "Sheet").options) == ["Cover", "Data"]
    assert shown("dft.train", upload, sheet="Data").rows[0].cells == ["Q", "A"]


def test_a_file_that_is_no_table_has_no_preview():
    assert not write(shown("mgt.detect", Upload("essay.txt", b"One line, and another.")))
    assert not write(shown("emg.zero-shot", catalog.paper("emg").assets / "template.mat"))


def test_a_files_text_stays_text():
    tag = '"><img src=x>'
    page = write(shown("dft.train", lines([{"prompt": tag, "response": "x", tag: tag}])))
    assert "<img" not in page
    assert page.count("&lt;img") >= 3
