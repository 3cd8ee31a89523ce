"""Installs Paperplay into a new environment and tries it: `python -m tests.installs wheel`.

`git` installs the committed state by URL. `space` does what a Hugging Face Space does.
`wheel` and `git` need only the standard library, so they can run before `make setup` is done.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def call(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE).stdout


def check(kind, folder):
    os.environ.pop("PYTHONPATH", None)
    os.environ["PAPERPLAY_CACHE_DIR"] = str(folder / "cache")
    venv.create(folder / "env", with_pip=True)
    scripts = folder / "env" / ("Scripts" if os.name == "nt" else "bin")
    python = shutil.which("python", path=scripts)
    install = [python, "-m", "pip", "install", "--quiet", "--no-compile"]
    if kind == "space":
        call(sys.executable, "-m", "components.cli", "space", folder / "space", cwd=ROOT)
        call(*install, "-r", "space/requirements.txt", "gradio[oauth,mcp]", cwd=folder)
        serve, cwd = [python, "app.py"], folder / "space"
    else:
        if kind == "wheel":
            call(python, "-m", "pip", "wheel", "--quiet", "--no-deps", ROOT, cwd=folder)
        what = next(folder.glob("*.whl")) if kind == "wheel" else f"git+{ROOT.as_uri()}"
        call(*install, what, cwd=folder)
        paperplay = shutil.which("paperplay", path=scripts)
        result = json.loads(call(paperplay, "run", "moe.latency", "--json", cwd=folder))
        assert result["metrics"]["speed_up"] > 1
        call(paperplay, "space", "space", cwd=folder)
        assert "gradio==" in (folder / "space" / "requirements.txt").read_text("utf-8")
        assert "MIT" in (folder / "space" / "LICENSE").read_text("utf-8")
        serve, cwd = [paperplay, "serve"], folder
    call(python, "-m", "tests.installs.trying", cwd, *serve, cwd=ROOT)
    print(f"The {kind} install serves the dashboard and runs experiments.")


if __name__ == "__main__":
    if sys.argv[1:] not in (["wheel"], ["git"], ["space"]):
        sys.exit("Name one of: wheel, git, space.")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        check(sys.argv[1], Path(scratch))
