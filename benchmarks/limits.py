"""Times the refusal of oversized files, and compares runs on usual and tenfold inputs."""

import io
import json
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from scipy.io import loadmat, savemat

from backend.core.contract import config
from benchmarks.report import report

CAP_MB = 1500  # of address space, where the system can enforce it


def _table(rows: int, columns: int) -> pd.DataFrame:
    values = np.random.default_rng(0).integers(0, 9, (rows, columns))
    return pd.DataFrame(values).add_prefix("x").assign(target=values[:, :3].sum(1))


def _csv(frame: pd.DataFrame) -> bytes:
    return str(frame.to_csv(index=False)).encode()


def _sheet(frame: pd.DataFrame) -> bytes:
    frame.to_excel(file := io.BytesIO(), index=False)
    return file.getvalue()


def _bomb() -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", bytes(500_000_000))
    return file.getvalue()


def _album() -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for i in range(1000):
            archive.writestr(f"{i}.jpg", bytes(40_000))
    return file.getvalue()


def _system(states: int) -> bytes:
    np.savez(file := io.BytesIO(), A=np.eye(states) / 2, B=np.ones(states), C=np.ones(states))
    return file.getvalue()


def _matlab(arrays: dict[str, np.ndarray]) -> bytes:
    savemat(file := io.BytesIO(), arrays, do_compression=True)
    return file.getvalue()


def _recording(times: int) -> bytes:
    found = loadmat(config.ASSETS / "emg" / "template.mat")
    return _matlab({n: np.tile(v, (times, 1)) for n, v in found.items() if np.size(v) > 100})


def _repeated(template: str, text: str, times: int) -> bytes:
    """Repeat a table's rows, with each copy's column `text` changed so that no score is reused."""
    frame = pd.read_csv(config.ASSETS / template, keep_default_na=False)
    return _csv(pd.concat(frame.assign(**{text: f"{i}. " + frame[text]}) for i in range(times)))


def _trace(tokens: int) -> bytes:
    logits = np.random.default_rng(0).normal(size=(24, tokens, 32)).round(2)
    return json.dumps({"top_k": 8, "logits": logits.tolist()}).encode()


_SILENCE = {"emg": (6_000_000, 12), "restimulus": (6_000_000, 1)}
EXCESSES: dict[str, tuple[str, Callable[[], bytes]]] = {
    "one-row-too-many.csv": ("polyshap.explain", lambda: _csv(_table(100_001, 20))),
    "two-million-rows.csv": ("polyshap.explain", lambda: _csv(_table(2_000_000, 10))),
    "150-features.csv": ("polyshap.explain", lambda: _csv(_table(100_000, 150))),
    "150000-rows.xlsx": ("polyshap.explain", lambda: _sheet(_table(150_000, 5))),
    "one-endless-row.csv": ("polyshap.explain", lambda: b"a," * 24_000_000),
    "too-many-bytes.csv": ("polyshap.explain", lambda: b"1,2\n" * 20_000_000),
    "deep.json": ("npsq.benchmark", lambda: b"[" * 1_000_000),
    "many-objects.json": ("npsq.benchmark", lambda: b"[" + b'{"a":1},' * 6_000_000 + b"1]"),
    "many-lines.jsonl": ("npsq.benchmark", lambda: b'{"a":1}\n' * 1_500_000),
    "unpacks-to-500-mb.docx": ("mgt.detect", _bomb),
    "long.txt": ("mgt.detect", lambda: b"word " * 9_000_000),
    "long-texts.csv": (
        "mgt.evaluate",
        lambda: b"text,label\n" + (b"word " * 200 + b",ai\n") * 40_000,
    ),
    "three-million-samples.csv": ("emg.zero-shot", lambda: _csv(_table(3_000_000, 5))),
    "unpacks-large.mat": (
        "emg.zero-shot",
        lambda: _matlab({n: np.zeros(s, np.int8) for n, s in _SILENCE.items()}),
    ),
    "many-scores.json": ("moe.latency", lambda: _trace(8000)),
    "long-essay.txt": ("moe.quality", lambda: b"word " * 5000),
    "2000-states.npz": ("compressm.reduce", lambda: _system(2000)),
    "1000-photos.zip": ("concm.teach", _album),
    "long-report.txt": ("cxr-qba.report", lambda: b"No effusion. " * 3_000_000),
    "150-inputs.csv": ("align-sam.train", lambda: _csv(_table(100_000, 150))),
    "150-observed.csv": ("mip.train", lambda: _csv(_table(100_000, 150))),
    "1000-prompts.csv": (
        "prompt-bandits.replay",
        lambda: b"prompt,a,b\n" + b"".join(b"p%d,1,2\n" % i for i in range(1000)) * 90,
    ),
}
_TABLES = [f"{paper}.train" for paper in ("dft", "rappo", "prefix-memory", "perfit", "compressm")]
_TABLES += ["relift.arithmetic", "hadola.train", "team-trust.study"]
EXCESSES |= {f"{name}.csv": (name, lambda: b"a,b\n" + b"1,2\n" * 2_000_000) for name in _TABLES}
GROWING: dict[str, tuple[str, Callable[[int], bytes], list[str]]] = {
    "polyshap.explain": ("a.csv", lambda n: _csv(_table(1000 * n, 12)), []),
    "npsq.benchmark": (
        "a.csv",
        lambda n: _repeated("npsq/template.csv", "question", 2 * n),
        ["limit=0"],
    ),
    "mgt.detect": ("a.csv", lambda n: _repeated("mgt/template.csv", "text", 5 * n), []),
    "emg.zero-shot": ("a.mat", _recording, []),
    "moe.latency": ("a.json", lambda n: _trace(400 * n), []),
}


def _run(
    experiment: str, file: Path, settings: list[str], capped: bool
) -> tuple[str, float, float]:
    """What the command printed, its seconds, and its peak memory in MB."""
    sets = [part for setting in settings for part in ("--set", setting)]
    command = [
        sys.executable,
        "-m",
        "components.cli",
        "run",
        experiment,
        "--input",
        str(file),
        *sets,
    ]
    with tempfile.TemporaryFile() as out:
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(
            [*command, "--json"], stdout=out, stderr=out if capped else subprocess.DEVNULL
        )
        if capped and hasattr(psutil, "RLIMIT_AS"):
            process.rlimit(psutil.RLIMIT_AS, (CAP_MB * 10**6,) * 2)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
        out.seek(0)
        printed = out.read().decode()
        if process.returncode != (2 if capped else 0):
            raise RuntimeError(f"{file.name} ended with status {process.returncode}: {printed}")
        return printed, time.perf_counter() - began, peak / 1e6


def main() -> None:
    """Measure refusals with Python's start-up, and growth by the run's time and peak memory."""
    with tempfile.TemporaryDirectory() as folder:
        for name, (experiment, write) in EXCESSES.items():
            (file := Path(folder, name)).write_bytes(write())
            message, seconds, peak = _run(experiment, file, [], capped=True)
            if "PAPERPLAY_MAX" not in message and "too deeply" not in message:
                raise RuntimeError(f"{name} was refused for another reason: {message}")
            report(f"refusing {name}, in {peak:.0f} MB", seconds, 2, "s")
        for experiment, (name, grown, settings) in GROWING.items():
            figures = []
            for times in (1, 10):
                (file := Path(folder, name)).write_bytes(grown(times))
                printed, _, peak = _run(experiment, file, settings, capped=False)
                figures.append((json.loads(printed)["provenance"]["seconds"], peak))
            seconds, memory = np.divide(figures[1], figures[0])
            report(
                f"{experiment} at ten times the size: time, to {figures[1][0]:.1f} s",
                seconds,
                10,
                "x",
            )
            report(f"and memory, to {figures[1][1]:.0f} MB", memory, 10, "x")
