import os
import shutil
import subprocess
import sys

import pytest

from backend.core.contract import config


@pytest.fixture
def python(tmp_path):
    """Runs a module in a copy of the checkout."""
    litter = shutil.ignore_patterns(".*", "__pycache__")
    shutil.copytree(config.ROOT, root := tmp_path / "checkout", ignore=litter)

    def run(*command):
        own = {"cwd": root, "env": os.environ | {"PYTHONPATH": str(root)}, "encoding": "utf-8"}
        return subprocess.run([sys.executable, "-m", *command], capture_output=True, **own)

    return run


def test_a_new_paper_runs_and_nothing_is_overwritten(python):
    assert python("scaffold", "two-words", "--group", "Training").returncode == 0
    row = python("components.cli", "claims", "two-words").stdout.splitlines()[-1]
    assert row.startswith("| Two words |")
    assert "| supported | +" in row
    for name, reason in (("two-words", "exists"), ("moe", "exists"), ("../Up", "lower-case")):
        assert reason in python("scaffold", name).stderr


@pytest.mark.full
def test_a_new_paper_passes_every_check(python):
    python("scaffold", "two-words")
    chosen = "two-words or two_words or test_project or test_layout or (test_tabs and people)"
    for command in (
        ["ruff", "check"],
        ["ruff", "format", "--check"],
        ["mypy"],
        ["pytest", "-m", "not full", "-k", chosen],
    ):
        done = python(*command)
        assert done.returncode == 0, done.stdout
