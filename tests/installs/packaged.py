"""Installs Paperplay as a package, and tries its command away from the checkout."""

import json
import shutil
from pathlib import Path

from tests.installs.environments import ROOT, TESTED_TORCH, Environment, call


def install_wheel(environment: Environment, folder: Path, *arguments: str | Path) -> None:
    """Build the checkout's wheel in a folder, and install it with further arguments for pip."""
    call(environment.python, "-m", "pip", "wheel", "--quiet", "--no-deps", ROOT, cwd=folder)
    wheel = next(folder.glob("*.whl"))
    environment.install("--force-reinstall", "--no-deps", wheel)  # over that of an earlier run
    environment.install(wheel, *arguments)


def try_command(environment: Environment, folder: Path) -> None:
    """Run an experiment and a sweep, write a site and a Space's folder, and serve."""
    paperplay, space = environment.program("paperplay"), folder / "space"
    result = json.loads(call(paperplay, "run", "moe.latency", "--json", cwd=folder))
    assert result["metrics"]["speed_up"] > 1
    sweep = ("sweep", "moe.latency", "--grid", "gamma=1,3", "--json")
    tight, loose = json.loads(call(paperplay, *sweep, cwd=folder))
    assert tight["speed_up"] > loose["speed_up"]
    for written in (site := folder / "site", space):
        shutil.rmtree(written, ignore_errors=True)
    call(paperplay, "site", site, "moe", cwd=folder)
    assert (site / "index.html").is_file()
    assert (site / "tabs" / "moe.dat").is_file()
    call(paperplay, "space", space, cwd=folder)
    requirements = (space / "requirements.txt").read_text("utf-8").splitlines()
    assert any(line.startswith("gradio==") for line in requirements)
    assert [line.endswith("+cpu") for line in requirements if line.startswith("torch")] == [True]
    assert "MIT" in (space / "LICENSE").read_text("utf-8")
    environment.try_serving(paperplay, "serve", cwd=folder)


def check(kind: str, folder: Path) -> None:
    """Try a `wheel` of the checkout, or its last commit by a `git` URL, on the tested torch."""
    environment = Environment.create(folder / "env")
    if kind == "wheel":
        install_wheel(environment, folder, *TESTED_TORCH)
    else:
        environment.install(f"git+{ROOT.as_uri()}", *TESTED_TORCH)
    try_command(environment, folder)
    print(f"The {kind} install serves and runs experiments, on {environment.versions()}.")
