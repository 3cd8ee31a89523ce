"""Keeps what the models said of each passage, so that no slider needs a new forward pass.

Passages of the public sets also go to disk, for later runs and refits. Users' stay in memory.
"""

import hashlib
import json
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from backend.core import config, hub
from backend.core.memo import Memo
from backend.core.results import Steps

Scores = dict[str, Tensor]
EDITION = 1  # raise it when `tokens.py` or `copies.py` would give other numbers
_recent: Memo[Scores] = Memo(4096)


def kept(
    models: Sequence[hub.Model], what: object, public: bool, work: Callable[[], Steps[Scores]]
) -> Steps[Scores]:
    """The scores that `work` gives with these models for `what`, which is plain data."""
    parts = [EDITION, [[model.name, hub.revision(model)] for model in models], what]
    key = hashlib.sha256(json.dumps(parts).encode()).hexdigest()
    if found := _recent.get(key):
        return found
    path = config.cache_dir() / "token-scores" / f"{key}.safetensors"
    if public:
        with suppress(OSError, SafetensorError):
            return _recent.put(key, {name: row.clone() for name, row in load_file(path).items()})
    found = {name: row.clone() for name, row in (yield from work()).items()}
    if public:
        with suppress(OSError, SafetensorError):
            path.parent.mkdir(parents=True, exist_ok=True)
            save_file(found, draft := path.with_suffix(f".{uuid.uuid4().hex}.part"))
            draft.replace(path)
    return _recent.put(key, found)
