"""Trained edits as safetensors: `collective`, and `user0`, `user1`, … in the users' order."""

import json
from pathlib import Path

from safetensors.torch import load_file, save

from backend.core.models import hub
from backend.engines.perfit import data
from backend.engines.perfit.comparison import PersonalisationComparison
from backend.engines.perfit.method import LowRankEdit
from backend.engines.perfit.split_model import SplitDecoder


def pack(comparison: PersonalisationComparison, model: str = hub.DISTILGPT2.name) -> bytes:
    """Each edit's R, W and b, with the metadata that it takes to use them."""
    personal = {f"user{i}": edit for i, edit in enumerate(comparison.personal)}
    weights = {
        f"{name}.{part}": weight.detach().cpu().contiguous()
        for name, edit in {"collective": comparison.collective, **personal}.items()
        for part, weight in (("R", edit.directions()), ("W", edit.W), ("b", edit.b))
    }
    about = {
        "model": hub.base_name(model),
        "after_block": comparison.model.depth,
        "frame": f"{data.BEFORE_TEXT} {{}}{data.AFTER_TEXT}",
        "labels": comparison.task.labels.described(),
        "users": [user.name for user in comparison.task.users],
    }
    return save(weights, {"about": json.dumps(about)})


def read(path: Path, model: SplitDecoder) -> dict[str, LowRankEdit]:
    """The edits in a file that `pack` wrote, by name."""
    weights = load_file(path)
    edits = {}
    for name in {key.partition(".")[0] for key in weights}:
        state = {"raw": weights[f"{name}.R"], "W": weights[f"{name}.W"], "b": weights[f"{name}.b"]}
        edits[name] = model.new_edit(rank=len(state["raw"]), seed=0)
        edits[name].load_state_dict(state)
    return edits
