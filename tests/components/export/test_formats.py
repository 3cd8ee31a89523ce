import json
import re
import zipfile
from pathlib import Path

import pytest
from markupsafe import Markup, escape

import backend
import paperplay
from backend.core import catalog, recorded
from backend.core.contract.results import Result
from components.draw import saved_results
from components.export import formats
from components.export.spreadsheet import to_csv
from components.page import updates
from components.page.reopening import Reopened
from tests.engines.test_contract import VIEWS
from tests.promises import interface

HOSTILE = "\"'><img src=//x onerror=alert(1)><a href='//x'></script>"
FOLDER = Path(__file__).parents[2] / "saved"  # by earlier releases
SAVED = sorted(FOLDER.glob("*.json"))
ZIPS = [*sorted(FOLDER.glob("*.zip")), *sorted(interface.FOLDER.glob("*/results.zip"))]
ZIPPED = [one for file in ZIPS for one in zipfile.Path(file).iterdir()]


def test_the_python_lines_repeat_the_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    template = catalog.paper("moe").assets / "template.json"
    (file := tmp_path / "it's.json").write_bytes(template.read_bytes())
    first = backend.run("moe.latency", input=file, policy="random", gamma=0.75, seed=3)
    exec(formats.python(first), names := {})
    assert (names["result"].settings, names["result"].tables) == (first.settings, first.tables)


def test_typed_text_stays_a_string_in_the_python_lines(monkeypatch):
    shipped, text = recorded.read(catalog.paper("moe"), "moe.quality"), "')\nraise SystemExit #\\"
    result = shipped.model_copy(update={"settings": {"text": text, "exit(); x": 1}})
    monkeypatch.setattr(paperplay, "run", lambda name, **given: result.model_copy(update=given))
    exec(formats.python(result), names := {})
    assert names["result"].text == text


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("align-sam.train", {"ask": ",".join("0" * 64)}),
        ("hadola.train", {"ask": ",".join("0" * 64)}),
        ("cxr-qba.report", {"report": "No effusion."}),
    ],
)
def test_the_python_lines_take_nothing_typed_for_a_file(name, typed):
    first = backend.run(name, **catalog.find(name)[1].smoke, **typed)
    exec(formats.python(first), names := {})
    assert names["result"].metrics == first.metrics


@pytest.mark.parametrize("saved", SAVED + ZIPPED, ids=lambda saved: saved.stem)
def test_a_result_of_an_earlier_release_opens_whole(saved, tmp_path, monkeypatch):
    monkeypatch.setattr("plotly.offline.get_plotlyjs", lambda: "")
    (path := tmp_path / saved.name).write_bytes(saved.read_bytes())
    stored, result = json.loads(path.read_bytes()), Result.from_json(path.read_bytes())
    reopened = Reopened.of(result)
    assert (reopened.tab, reopened.lost) == (path.stem.partition(".")[0], [])
    assert result.to_dict() == {"claims": []} | stored
    assert reopened.values.items() >= stored["settings"].items()
    assert len(formats.KINDS["CSV"](VIEWS[path.stem], result)[1].splitlines()) > 1
    page = formats.report(VIEWS[path.stem], result)
    assert all(f"Table “{name}”" in page for name, rows in stored["tables"].items() if rows)
    assert all(f"<td>{name}</td>" in page for name in stored["metrics"])
    said = saved_results.sentence(VIEWS[path.stem], result)
    assert re.search(r"<b>.+</b>", said) or said == VIEWS[path.stem].say(result)


def test_a_saved_round_without_the_gates_readings_still_shows_every_digit():
    saved = next(one for one in ZIPPED if one.stem == "hadola.funnel")
    result = Result.from_json(saved.read_text("utf-8"))
    picture = saved_results.picture(VIEWS[saved.stem].panels[0], result)
    assert picture.count("<img") == len(result.tables["drawn"]) > 0


def test_a_saved_setting_that_is_not_offered_here_makes_the_picture_foreign():
    result = recorded.first("npsq.benchmark")
    assert not updates.saved(result).foreign
    other = result.model_copy(update={"settings": result.settings | {"model": "some/other"}})
    assert (Reopened.of(other).lost, updates.saved(other).foreign) == (["model"], True)


def test_a_number_written_as_text_stays_a_number_in_a_csv_and_a_formula_does_not_run():
    cells = ["-4.9", "+1e-3", "-12%", -4.9, "-4.9+A1", "=1", "-"]
    written = to_csv([{"cell": cell} for cell in cells]).split()
    assert written == ["cell", "-4.9", "+1e-3", "-12%", "-4.9", "'-4.9+A1", "'=1", "'-"]


def tampered(result):
    """The result with markup in all its notes, and in each column, metric and setting in turn."""
    plain = result.to_dict() | {"notes": [HOSTILE]}
    plain["provenance"] |= {"recorded": HOSTILE, "version": HOSTILE}
    for source in plain["provenance"]["data"]:
        source["name"] = source["credit"] = HOSTILE
    for name, value in plain["settings"].items():
        if isinstance(value, str):
            yield plain | {"settings": plain["settings"] | {name: HOSTILE}}
    for name, rows in plain["tables"].items():
        for key in [key for key, cell in (rows or [{}])[0].items() if isinstance(cell, str)]:
            yield plain | {"tables": plain["tables"] | {name: [r | {key: HOSTILE} for r in rows]}}
    yield plain


@pytest.mark.parametrize("name", VIEWS)
def test_markup_in_any_text_of_a_result_stays_text(name, monkeypatch):
    monkeypatch.setattr("plotly.offline.get_plotlyjs", lambda: "")
    paper, experiment = catalog.find(name)
    result = recorded.read(paper, name) or backend.run(name, **experiment.smoke)
    for plain in tampered(result):
        page = formats.report(VIEWS[name], Result.model_validate(plain))
        assert escape(HOSTILE) in page
        assert not re.search("<img src=//x|<a href='//x|'></script>", page)
        for figure in re.findall('data-figure="([^"]*)"', page):
            assert not re.search("<img|<a ", json.dumps(json.loads(Markup(figure).unescape())))
