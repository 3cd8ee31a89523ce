import json
import socket
import subprocess
import sys

import pandas as pd
import pytest

import backend
from backend.core import catalog, recorded
from backend.core.contract import config
from backend.core.contract.errors import UnavailableError
from backend.core.models import hub
from backend.core.runtime import cache, preparing
from components.cli import main


def test_list_gives_every_experiment_with_its_settings(capsys):
    assert main(["list", "--json"]) == 0
    listed = {item["experiment"]: item["settings"] for item in json.loads(capsys.readouterr().out)}
    assert {f"{paper}.claim" for paper in catalog.PAPERS} <= set(listed)
    assert listed["moe.latency"]["gamma"]["default"] == 1.5


def test_run_gives_one_result_as_json_files_and_python(capsys, tmp_path):
    assert main(["run", "moe.latency", "--set", "gamma=1", "--json", "--out", str(tmp_path)]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed == backend.run("moe.latency", gamma=1).to_dict()
    assert printed == json.loads((tmp_path / "moe.latency.json").read_text("utf-8"))
    table = pd.read_csv(tmp_path / "moe.latency-experts.csv")
    assert table.to_dict("records") == printed["tables"]["experts"]


def test_the_summary_gives_each_finding_with_its_outcome(capsys):
    assert main(["run", "polyshap.claim", "--set", "items=2"]) == 0
    printed = capsys.readouterr().out
    assert printed.count("Finding: ") == 4
    assert "order-2 PolySHAP.\n  undecided. Effect" in printed
    assert "unresolved" not in printed


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "nothing"], "no experiment"),
        (["run", "moe.latency", "--set", "gamma"], "NAME=VALUE"),
        (["run", "moe.latency", "--set", ""], "NAME=VALUE"),
        (["run", "moe.latency", "--set", "gamma=big"], "(gamma)"),
        (["run", "moe.latency", "--out", __file__], "--out"),
        (["run", "emg.zero-shot", "--input", __file__], "not a MATLAB"),
        (["prepare", "nothing"], "no paper"),
        (["serve", "--port", "99999"], "--port"),
    ],
)
def test_bad_input_is_one_line_and_status_two(capsys, arguments, words):
    assert main(arguments) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert words in err


def test_a_busy_port_is_explained():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [sys.executable, config.ROOT / "app.py", "--port", str(taken.getsockname()[1])]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 2
    assert "free --port" in done.stderr


def test_prepare_caches_presets_and_goes_on_after_a_failure(capsys, monkeypatch):
    def offline(model):
        if model == hub.SMOLLM2:
            raise UnavailableError(f"No {model.name}.")
        yield from ()

    every_job = preparing.preset_jobs
    monkeypatch.setattr(preparing, "preset_jobs", lambda paper: every_job(paper)[:2])
    monkeypatch.setattr(hub, "fetch", offline)
    assert main(["prepare", "npsq", "polyshap"]) == 1
    assert "Not ready: npsq." in capsys.readouterr().err
    assert all(map(cache.read, preparing.preset_jobs(catalog.paper("polyshap"))))
    offered = preparing.offered_models(catalog.paper("npsq"))
    assert offered == [hub.SMOLLM2, hub.GPT2, hub.FLAN_T5, hub.FLAN_T5_BASE]


def test_building_the_page_and_its_instant_views_imports_no_torch():
    script = (
        "import sys, backend; from components.server import shell;"
        "shell.build(shell.Runner());"
        "backend.run('moe.latency'); backend.run('diffusion-blend.plane');"
        "backend.run('polyshap.theorem');"
        "assert not {'torch', 'sklearn', 'shap'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=config.ROOT).returncode == 0


def test_claims_prints_the_records_and_writes_those_that_are_missing(tmp_path, monkeypatch, capsys):
    assert main(["claims", "--json"]) == 0
    board = json.loads(capsys.readouterr().out)
    assert [row["paper"] for row in board] == list(catalog.PAPERS)
    dft = recorded.read(catalog.paper("dft"), "dft.claim")
    assert board[6].items() >= dft.claim.model_dump().items()

    sizes = []

    def execute(job):
        yield from ()
        if (tmp_path / "claim.json").exists():
            raise backend.PaperplayError("No data today.")
        sizes.append(job.settings.size)
        return dft.model_copy(update={"claims": [dft.claims[0].model_copy(update={"effect": 7.0})]})

    monkeypatch.setattr(recorded, "_path", lambda *_: tmp_path / "claim.json")
    monkeypatch.setattr(recorded.execution, "execute", execute)
    for options, status in (([], 0), ([], 0), (["--rerun"], 1)):
        assert main(["claims", "dft", *options]) == status
        assert (
            f"| {dft.claim.statement} | {dft.claims[0].outcome} | +7 |" in capsys.readouterr().out
        )
    assert sizes == ["quick", "full"]  # the fingerprint's smoke run, and the record
    assert json.loads((tmp_path / "claim.fingerprint.json").read_text("utf-8"))["numbers"]


def test_a_finding_names_its_rival_and_a_control_that_failed(capsys):
    paper = catalog.paper("team-trust")
    template = paper.assets / paper.experiment("claim").input.template
    assert main(["run", "team-trust.claim", "--input", str(template)]) == 0
    printed = capsys.readouterr().out
    assert f"It is judged against “{paper.own_findings[0].baselines[0]}”." in printed
    assert "not testable here" in printed
    assert "The positive control did not pass" in printed
