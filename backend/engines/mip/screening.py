"""Refuses a table with too many columns before torch is imported."""

from backend.core.contract.settings import Upload
from backend.core.data.reading import screening
from backend.engines.mip.spec import MOST_ACTIONS, MipTableSettings


def screen(upload: Upload, settings: MipTableSettings) -> None:
    """Count the observation's columns, allowing for the episode, the step and the actions."""
    screening.features(upload, settings, 2 + MOST_ACTIONS)
