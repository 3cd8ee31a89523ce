"""Keeps what the models said of each passage, so that no slider needs a new forward pass.

Passages of the public sets also go to disk, for later runs and refits. Users' stay in memory.
"""

import hashlib
import json
from collections.abc import Callable, Sequence

from torch import Tensor

from backend.core.contract.needs import Checkpoint
from backend.core.contract.results import Steps
from backend.core.memo import Memo
from backend.core.models import hub, tensor_cache

Scores = dict[str, Tensor]
EDITION = 1  # raise it when `tokens.py` or `copies.py` would give other numbers
_recent: Memo[Scores] = Memo(4096)


def kept(
    models: Sequence[Checkpoint], what: object, public: bool, work: Callable[[], Steps[Scores]]
) -> Steps[Scores]:
    """The scores that `work` gives with these models for `what`, which is plain data."""
    parts = [EDITION, [[model.name, hub.revision(model)] for model in models], what]
    key = hashlib.sha256(json.dumps(parts).encode()).hexdigest()
    if found := _recent.get(key):
        return found

    def own() -> Steps[Scores]:
        return {name: row.clone() for name, row in (yield from work()).items()}

    steps = tensor_cache.cached(f"token-scores/{key}", own) if public else own()
    return _recent.put(key, (yield from steps))
