"""`paperplay.run` and its result."""

import subprocess
import sys

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient
from plotly.graph_objects import Figure

import backend
import paperplay
from backend.core import catalog, recorded
from backend.core.contract import config

FLATS = catalog.paper("polyshap").assets / "template.csv"
SMALL = {"rows": 1, "budget": 64, "model": "linear"}


def test_importing_it_loads_nothing_heavy():
    code = "import paperplay, sys; paperplay.methods; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"torch", "pandas", "plotly", "gradio", "numpy"} & set(loaded.stdout.split())


@pytest.mark.parametrize(
    "form",
    [
        lambda frame: frame,
        lambda frame: frame.set_index("district"),
        lambda frame: frame.set_axis(range(500, 500 + len(frame))),
        lambda frame: frame.astype({"district": "category", "rooms": "Int64", "area": object}),
        lambda frame: frame.assign(rooms=[str(frame.rooms[0]), *frame.rooms[1:]]),
    ],
    ids=["plain", "named index", "other index", "other types", "mixed column"],
)
def test_a_dataframe_gives_its_files_result(form):
    frame = form(pd.read_csv(FLATS))
    wanted = backend.run("polyshap.explain", input=FLATS, **SMALL).tables["attributions"]
    found = paperplay.run("polyshap.explain", input=frame, **SMALL).frame("attributions")
    values = {row["feature"]: row["value"] for row in wanted}
    assert dict(zip(found["feature"], found["value"], strict=True)) == pytest.approx(values)


@pytest.mark.parametrize(
    ("given", "why"),
    [
        (pd.DataFrame(), "is empty"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "two columns named 'a'"),
        (pd.DataFrame({"a": [object(), object()]}), "values that no table can"),
        ([[1, 2]], "a path or a DataFrame, not list"),
    ],
)
def test_an_input_that_is_no_table_says_why(given, why):
    with pytest.raises(paperplay.InputError, match=why):
        paperplay.run("polyshap.explain", input=given)


def test_a_result_is_short_to_print_and_gives_its_tables_and_pictures():
    result = paperplay.run("moe.latency")
    assert result.to_dict() == backend.run("moe.latency").to_dict()
    assert isinstance(result, backend.Result)
    assert str(result) == repr(result)
    assert len(repr(result)) < 400
    first = next(iter(result.tables))
    assert result.frame().equals(pd.DataFrame(result.tables[first]))
    with pytest.raises(paperplay.InputError, match=f"There are: {first}"):
        result.frame("nothing")
    assert all(
        isinstance(one, Figure) or "<iframe" in one._repr_html_() for one in result.figures()
    )


@pytest.mark.parametrize("paper", ["dft", "polyshap"])
def test_a_saved_claim_gives_its_findings_and_all_its_pictures(paper):
    saved = recorded.read(catalog.paper(paper), f"{paper}.claim")
    result = paperplay.Result.from_json(saved.to_json())
    assert result.frame("claims")["outcome"].tolist() == [f.outcome for f in saved.claims]
    assert any(isinstance(one, Figure) for one in result.figures())
    assert "has no data for this picture" not in result._repr_html_()


@pytest.mark.parametrize(
    "name",
    [
        pytest.param("test-on-your-table", marks=pytest.mark.full),
        pytest.param("use-in-your-training-loop", marks=pytest.mark.slow),
    ],
)
def test_the_notebooks_run(name, tmp_path):
    notebook = nbformat.read(config.ROOT / "docs" / f"{name}.ipynb", 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("text/html" in output.get("data", {}) for output in shown)
