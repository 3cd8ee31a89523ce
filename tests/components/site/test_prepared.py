"""What a site prepares, and what its build refuses."""

import json
import re
from importlib import metadata

import pytest

from backend import InputError, PaperplayError
from backend.core import catalog
from backend.core.contract import config
from backend.core.contract.lesson import Lesson
from backend.core.contract.results import finish
from backend.core.runtime import lessons
from benchmarks.static_host import hosting
from components.cli import main
from components.page import placement
from components.site import prepared, runtime

CARTESIAN = {"bar", "box", "contour", "heatmap", "histogram", "image", "pie", "scatter", "violin"}


@pytest.mark.parametrize("paper", catalog.papers(), ids=lambda paper: paper.id)
def test_a_main_view_has_its_presets_and_a_grid_with_no_real_data(paper):
    placed = placement.views(paper.id)[0]
    asked = [run.values for run in prepared.runs(placed, [])]
    for example in paper.examples:
        own = {n: paper.owners[n].parse_one(n, v) for n, v in example.items() if n in asked[0]}
        assert asked[0] | own in asked
    grid = list(prepared.grid_runs(paper, placed))
    assert len(grid) > 5 or placed.experiment.lane == "instant"
    assert len(grid) == len(placed.view.prepared) or not placed.view.prepared
    assert not any(run.job.needs.data for run in grid)


def test_a_personal_seed_on_a_view_with_a_model_is_refused():
    step = {"view": "polyshap.explain", "personal": {"seed": []}}
    lesson = lessons.checked(Lesson.of({"lesson_format": 1, "title": "T", "steps": [step]}))
    with pytest.raises(InputError, match=r"Step 1 of .T. needs a model"):
        prepared.runs(placement.view("polyshap.explain"), [lesson])


def test_a_folder_with_files_and_an_unknown_paper_are_refused(tmp_path, capsys):
    (tmp_path / "mine.txt").touch()
    (lesson := tmp_path / "l.toml").write_text(
        'lesson_format = 1\ntitle = "T"\n[[steps]]\nview = "moe.latency"'
    )
    assert main(["site", str(tmp_path), "moe"]) == 2
    assert main(["site", str(tmp_path / "new"), "--lesson", str(lesson), "nobody"]) == 2
    assert re.search("not empty.*\n.*no paper .nobody", capsys.readouterr().err)


def test_a_download_with_another_checksum_is_refused(tmp_path, monkeypatch):
    (tmp_path / "a.whl").write_bytes(b"changed")
    monkeypatch.setenv("PAPERPLAY_CACHE_DIR", str(tmp_path / "cache"))
    with hosting(tmp_path) as host:
        pin = {"url": f"{host.url}/a.whl", "size": 7, "sha256": "0" * 64}
        (pins := tmp_path / "pins.json").write_text(json.dumps({"a": pin}))
        monkeypatch.setattr(runtime, "PINS", pins)
        for _ in range(2):  # nor is it taken from the cache
            with pytest.raises(PaperplayError, match="pinned checksum"):
                finish(runtime.fetch())


def test_the_browser_has_our_plotly_and_every_kind_of_trace_that_we_draw():
    pins = runtime.pinned()
    assert all(pin.sha256 for pin in pins.values())
    assert f"plotly-{metadata.version('plotly').rpartition('.')[0]}." in pins["plotly"].url
    source = "".join(f.read_text("utf-8") for f in (config.ROOT / "components").rglob("*.py"))
    axes_and_shapes = {"category", "circle", "line", "linear", "log", "rect"}
    assert set(re.findall(r'"type": "(\w+)"', source)) - axes_and_shapes <= CARTESIAN
