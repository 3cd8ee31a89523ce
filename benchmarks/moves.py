"""Settings that miss every cache, even those in a worker's memory."""

from typing import Any

from backend.core.contract.paper import Experiment

TEXTS = ("report", "text", "question", "prompt")
# Where the seed does not reach all of the work: a setting that does.
EXTRA_SETTING = {"mip.rollout": "angle"}


def fresh(experiment: Experiment, seed: int) -> dict[str, Any]:
    """Make settings with a new seed, which is also put before the experiment's text."""
    fields, values = experiment.settings.model_fields, dict[str, Any](seed=seed)
    if text := next((name for name in TEXTS if name in fields and fields[name].default), None):
        values[text] = f"Memo {seed}. {fields[text].default}"
    if experiment.name in EXTRA_SETTING:
        values[EXTRA_SETTING[experiment.name]] = seed % 180
    return values
