"""Refuses a table with too many columns before torch is imported."""

from backend.core.contract.settings import Upload
from backend.core.data.reading import screening
from backend.engines.align_sam.spec import AlignSamTrainSettings


def screen(upload: Upload, settings: AlignSamTrainSettings) -> None:
    """Count the features, allowing for the label and for a column that numbers the rows."""
    screening.features(upload, settings, 2)
