"""`paperplay check` on 80 hand-ins, each with its own seeds, from an empty cache."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from backend.core.runtime import lessons
from benchmarks.report import report, seconds

STUDENTS = 80
STEPS = {
    "polyshap.explain": "seed = []",
    "rappo.pairs": "seed = []",
    "moe.latency": "seed = []",
    "npsq.question": 'plant = ["hide", "extended"]',
    "mgt.detect": "iterations = [0, 5, 10]",
}


def main() -> None:
    """Print the time beside its target. A hand-in's own numbers do not change the work."""
    with tempfile.TemporaryDirectory() as name:
        folder, path = Path(name, "hand-ins"), Path(name, "lesson.toml")
        steps = (f'[[steps]]\nview = "{v}"\npersonal = {{ {own} }}\n' for v, own in STEPS.items())
        path.write_text('lesson_format = 1\ntitle = "Timed"\n' + "".join(steps), "utf-8")
        folder.mkdir()
        head = {"hand_in_format": 1, "lesson": "Timed", "digest": lessons.read(path).digest}
        for i in range(STUDENTS):
            work = head | {"name": f"Student {i}", "steps": [{}] * len(STEPS)}
            (folder / f"{i}.json").write_text(json.dumps(work), "utf-8")
        out = Path(name, "marks.csv")
        command = [sys.executable, "-m", "components.cli", "check", str(folder)]
        command += ["--lesson", str(path), "--out", str(out)]
        os.environ["PAPERPLAY_CACHE_DIR"] = str(Path(name, "cache"))
        taken = seconds(subprocess.check_call, command)
        assert "could not" not in out.read_text("utf-8")
    report(f"checking {STUDENTS} hand-ins of five instant and quick steps", taken, 120, "s")
