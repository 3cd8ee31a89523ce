"""Sweeps in Python and on the command line: here, through executors, and after a kill."""

import json
import multiprocessing
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pandas as pd
import psutil
import pytest

import paperplay
from backend.core import catalog, recorded
from backend.core.runtime import execution
from benchmarks.server import free_port
from components.cli import main
from tests.engines import own_files

GRID = {"q": [0, 2], "noise": np.array([0.0, 0.3])}


def test_each_row_is_that_of_a_single_run(capsys):
    rows = paperplay.sweep("rappo.pairs", GRID, seeds=2, beta=0.2, seed=5)
    assert "8/8" in capsys.readouterr().err
    assert rows[["q", "noise", "seed"]].values.tolist() == [
        [q, noise, seed] for q in (0, 2) for noise in (0, 0.3) for seed in (5, 6)
    ]
    alone = paperplay.run("rappo.pairs", q=2, noise=0.3, seed=6, beta=0.2).metrics
    assert rows.iloc[-1].to_dict() == {"q": 2, "noise": 0.3, "seed": 6, **alone}


def test_a_failed_run_costs_only_its_row(monkeypatch):
    run = execution.run
    monkeypatch.setattr(execution, "run", lambda job: run(job) if job.settings.q else 1 / 0)
    rows = paperplay.sweep("rappo.pairs", {"q": [0, 2, 8]}, batch=8)
    assert rows["failure"][0] == "ZeroDivisionError: division by zero"
    assert "must be less than" in rows["failure"][2]
    assert rows.drop(columns=["q", "seed", "failure"]).notna().any(axis=1).tolist() == [0, 1, 0]


def test_a_metric_with_a_settings_name_keeps_both():
    frame = pd.read_csv(catalog.paper("compressm").assets / "template.csv")
    rows = paperplay.sweep("compressm.train", {"states": [16]}, input=frame, steps=20)
    assert rows["metric_states"][0] < rows["states"][0] == 16


@pytest.mark.parametrize(
    ("grid", "options", "why"),
    [
        ({"qq": [1]}, {}, "There is no setting 'qq'"),
        ({"q": 2}, {}, "a list of values"),
        ({"q": []}, {}, "no value"),
        ({"q": [1]}, {"q": 2}, "also set"),
        ({"q": [1]}, {"seeds": 0}, "1 or more"),
        ({"q": [1]}, {"seeds": 10**9}, "PAPERPLAY_MAX_SWEEP"),
        ({"seed": [1]}, {"seeds": 2}, "Leave one out"),
        ({"q": [1]}, {"executor": "threads"}, "concurrent.futures.Executor"),
        ([1, 2], {}, "a dictionary"),
    ],
)
def test_a_sweep_that_cannot_start_says_why(grid, options, why):
    with pytest.raises(paperplay.InputError, match=why):
        paperplay.sweep("rappo.pairs", grid, **options)


@pytest.mark.parametrize(
    "executor",
    [ThreadPoolExecutor, lambda n: ProcessPoolExecutor(n, multiprocessing.get_context("spawn"))],
    ids=["threads", "processes"],
)
def test_an_executor_gives_the_same_rows(executor):
    scores = pd.read_csv(catalog.paper("prompt-bandits").assets / "scores.csv")  # never cached
    request = "prompt-bandits.replay", {"budget": [2, 5]}, 3, scores
    with executor(2) as pool:
        assert paperplay.sweep(*request, pool).equals(paperplay.sweep(*request))


def test_the_command_prints_every_row_and_says_how_many_failed(capsys):
    assert main(["sweep", "rappo.pairs", "--grid", "q=1,x", "rule=code", "--json"]) == 1
    printed = capsys.readouterr()
    assert [(row["q"], bool(row["failure"])) for row in json.loads(printed.out)] == [
        (1, 0),
        ("x", 1),
    ]
    assert "1 of 2 runs failed" in printed.err


def test_a_killed_sweep_resumes(tmp_path, monkeypatch, capsys):
    table = catalog.paper("prompt-bandits").assets / "scores.csv"
    words = ["sweep", "prompt-bandits.budgets", "--input", str(table), "--set", "repeats=4"]
    words += ["--grid", "goal=pareto,feasible", "--seeds", "4", "--json"]
    out, runs = ["--out", str(tmp_path / "out")], tmp_path / "out" / "runs"
    with subprocess.Popen([sys.executable, "-m", "components.cli", *words, *out]) as process:
        while len(list(runs.glob("*.json"))) < 2 and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    first, *kept = runs.glob("*.json")
    first.write_text("{")  # a damaged one is made again
    run, made = execution.run, []
    monkeypatch.setattr(execution, "run", lambda job: made.append(job) or run(job))
    assert main([*words, *out]) == 0
    resumed = json.loads(capsys.readouterr().out)
    assert len(made) == 8 - len(kept) < 8
    assert main(words) == 0
    assert resumed == json.loads(capsys.readouterr().out)
    assert len(pd.read_csv(tmp_path / "out" / "prompt-bandits.budgets-sweep.csv")) == 8


@pytest.fixture
def cluster():
    from distributed import LocalCluster

    loopback = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", **loopback) as running:
        yield running


@pytest.mark.slow
def test_a_cluster_gives_the_same_rows_though_a_worker_is_killed(cluster, tmp_path, capsys):
    workers = [psutil.Process(nanny.pid) for nanny in cluster.workers.values()]
    sockets = (one for p in (psutil.Process(), *workers) for one in p.net_connections())
    assert {one.laddr.ip for one in sockets if one.status == "LISTEN"} == {"127.0.0.1"}
    own_files.classes().to_csv(table := tmp_path / "mine.csv", index=False)
    words = ["sweep", "align-sam.train", "--input", str(table), "--set", "updates=60", "--json"]
    words += ["--grid", "rho=0.1,0.3", "--seeds", "6"]
    done_at_the_kill = []

    def kill_midway():
        while not (done := list((tmp_path / "out" / "runs").glob("*.json"))):
            time.sleep(0.01)
        workers[0].kill()
        done_at_the_kill.extend(done)

    threading.Thread(target=kill_midway, daemon=True).start()
    remote = ["--scheduler", cluster.scheduler_address, "--out", str(tmp_path / "out")]
    assert main([*words, *remote]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert 0 < len(done_at_the_kill) < len(rows) == 12
    assert main(words) == 0
    assert rows == json.loads(capsys.readouterr().out)


@pytest.mark.slow
def test_claims_are_rerun_on_a_cluster_and_recorded_here(cluster, monkeypatch, tmp_path, capsys):
    paper, execute = catalog.paper("prompt-bandits"), execution.execute
    small = recorded.read(paper, f"{paper.id}.claim").model_copy(deep=True)
    command = f"paperplay run {paper.id}.claim --set items=8"
    small = small.model_copy(
        update={"provenance": small.provenance.model_copy(update={"recorded": command})}
    )
    monkeypatch.setattr(recorded, "_path", lambda *_, **__: tmp_path / "claim.json")
    (tmp_path / "claim.json").write_text(small.to_json())
    monkeypatch.setattr(execution, "execute", None)  # so nothing can run in this process
    assert (
        main(["claims", paper.id, "--rerun", "--json", "--scheduler", cluster.scheduler_address])
        == 0
    )
    monkeypatch.setattr(execution, "execute", execute)
    (row,) = json.loads(capsys.readouterr().out)
    assert row["command"] == command
    assert row["effect"] == paperplay.run(f"{paper.id}.claim", items=8).claim.effect
    assert (tmp_path / "claim.fingerprint.json").exists()


def test_a_scheduler_that_does_not_answer_is_named(capsys, monkeypatch):
    monkeypatch.setattr("backend.core.runtime.distributing.CONNECT_SECONDS", 0.5)
    address = f"tcp://127.0.0.1:{free_port()}"
    assert main(["sweep", "moe.latency", "--scheduler", address]) == 1
    assert f"No Dask scheduler answers at '{address}'" in capsys.readouterr().err


def test_a_setting_that_the_file_replaces_cannot_be_swept():
    with pytest.raises(paperplay.InputError, match="read in place of dataset"):
        paperplay.sweep("polyshap.explain", {"dataset": ["wine"]}, input=own_files.regression())
