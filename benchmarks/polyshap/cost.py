"""The explainer's time beside shap's, and the memory of a run on the largest tables."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import shap

from backend.engines.polyshap import Explainer
from benchmarks.polyshap.games import cases
from benchmarks.report import report

BUDGET = 512  # chosen on the tuning seeds


def _time_against_shap() -> None:
    case = cases(seed=0)["cancer, forest"]
    rows = case.rows[:100]
    truth = np.array([case.truth(row) for row in rows])
    np.random.seed(0)  # noqa: NPY002 - shap draws from NumPy's global generator
    began = time.perf_counter()
    explainer = shap.KernelExplainer(case.predict, case.background)
    by_shap = explainer.shap_values(rows, l1_reg=0, silent=True)
    between = time.perf_counter()
    by_polyshap = Explainer(case.predict, case.background, budget=BUDGET)(rows).values
    seconds = time.perf_counter() - between
    shap_seconds = between - began
    errors = [np.square(found - truth).mean() for found in (by_polyshap, by_shap)]
    report("100 rows of breast cancer: MSE over KernelExplainer's", errors[0] / errors[1], 1, "x")
    report(
        f"the same: {seconds:.2f} s over its {shap_seconds:.2f} s", seconds / shap_seconds, 0.2, "x"
    )


def _run(rows: int, features: int, *settings: str) -> tuple[int, float, float]:
    """Explain a table of this size, and return the exit status, seconds and peak gigabytes."""
    x = np.random.default_rng(0).integers(100, size=(rows, features))
    table = np.column_stack([x, x[:, 0] * x[:, 1] + x[:, 2]])
    header = ",".join([*(f"x{i}" for i in range(features)), "target"])
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(file := Path(folder, "t.csv"), table, "%d", ",", header=header, comments="")
        program = "import sys; from components.cli import main; sys.exit(main(sys.argv[1:]))"
        command = [sys.executable, "-c", program, "run", "polyshap.explain", "--input", str(file)]
        command += [part for setting in settings for part in ("--set", setting)]
        began, peak = time.perf_counter(), 0
        with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None:
                with suppress(psutil.Error):
                    peak = max(peak, process.memory_info().rss)
                time.sleep(0.01)
        return process.returncode, time.perf_counter() - began, peak / 1e9


def main() -> None:
    """Time the explainer against shap's, then run the largest tables allowed."""
    _time_against_shap()
    for rows, features, budget in ((100_000, 100, 512), (5000, 100, 4096)):
        status, seconds, peak = _run(rows, features, f"budget={budget}")
        assert status == 0
        report(f"{rows:,} x {features} at budget {budget}, {seconds:.0f} s: memory", peak, 2, "GB")
