"""Refuses a table with too many columns before torch is imported."""

from backend.core.contract.settings import LabelColumnSettings, Upload
from backend.core.data.reading import screening


def screen(upload: Upload, settings: LabelColumnSettings) -> None:
    """Count the features, allowing for the label and for a column that numbers the rows."""
    screening.features(upload, settings, 2)
