"""Requests for which nothing is kept, not even in a worker's memory."""

from typing import Any

from backend.core.contract.paper import Experiment

TEXTS = ("report", "text", "question", "prompt")
# Where the seed does not reach all of the work: a setting that does.
ALSO = {"mip.rollout": "angle"}


def fresh(experiment: Experiment, seed: int) -> dict[str, Any]:
    """A new seed, which also marks the experiment's own text if it has one."""
    fields, values = experiment.settings.model_fields, dict[str, Any](seed=seed)
    if text := next((name for name in TEXTS if name in fields and fields[name].default), None):
        values[text] = f"Memo {seed}. {fields[text].default}"
    if experiment.name in ALSO:
        values[ALSO[experiment.name]] = seed % 180
    return values
