"""Writes the folder that a Hugging Face Space is made from, out of a checkout or an install."""

import re
import shutil
from importlib import metadata
from pathlib import Path

from backend.core import catalog
from backend.core.contract import config
from backend.core.runtime import preparing
from components.export import folders

MAX_PRELOADED = 10  # users of Spaces report that a longer `preload_from_hub` is refused
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
CPU_TORCH = "torch==2.13.0+cpu"  # the version in constraints.txt, which an install does not have
_APP = '''"""Serves the dashboard."""

import sys

from components.cli import main

if __name__ == "__main__":
    sys.exit(main(["serve"]))
'''
_README = """---
title: Paperplay
emoji: 🔬
colorFrom: blue
colorTo: indigo
sdk: gradio
sdk_version: {gradio}
python_version: "3.12"
app_file: app.py
license: mit
short_description: ICLR 2026 papers, running live on a laptop CPU
models:
{models}
preload_from_hub:
{preloads}
---

# Paperplay

ICLR 2026 papers that run live, on real models. `paperplay space` of Paperplay {version} wrote this
folder. To ask visitors for a password, add a secret named `PAPERPLAY_PASSWORD`.

The models of the first six tabs download as the Space is built, and the others when first used.
"""


def _requirements() -> list[str]:
    """Paperplay's dependencies, with the CPU build of torch in place of PyPI's CUDA build."""
    if (file := config.ROOT / "requirements.txt").exists() and (config.ROOT / "app.py").exists():
        lines = [line for line in file.read_text("utf-8").splitlines() if not line.startswith("#")]
    else:
        lines = [line for line in metadata.requires("paperplay") or [] if "extra ==" not in line]
    others = [line for line in lines if not re.match(r"torch[<=>]", line)]
    return [f"--extra-index-url {CPU_INDEX}", CPU_TORCH, *others]


def _files() -> dict[str, str]:
    offered = (model for paper in catalog.papers() for model in preparing.offered_models(paper))
    pinned = [model for model in dict.fromkeys(offered) if model.revision != "main"]
    preloaded = pinned[:MAX_PRELOADED]  # the models are in the order of the tabs that use them
    requirements = _requirements()
    readme = _README.format(
        gradio=next(line for line in requirements if line.startswith("gradio==")).split("==")[1],
        models="\n".join(f"  - {model.name}" for model in pinned),
        preloads="\n".join(f"  - {m.name} {','.join(m.files)} {m.revision}" for m in preloaded),
        version=config.VERSION,
    )
    return {
        "README.md": readme,
        "requirements.txt": "\n".join(requirements) + "\n",
        "app.py": _APP,
        "LICENSE": folders.licence(),
    }


def write(folder: Path) -> None:
    """Fill a new folder."""
    folders.require_empty(folder)
    with folders.writing(folder):
        for name in folders.PACKAGES:
            leftovers = shutil.ignore_patterns("__pycache__", ".*")
            shutil.copytree(config.ROOT / name, folder / name, ignore=leftovers)
    for name, text in _files().items():
        folders.put(folder, name, text.encode())
