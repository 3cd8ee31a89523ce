"""Refuses a table with too many columns before torch is imported."""

from backend.core.contract.settings import Upload
from backend.core.data.reading import screening
from backend.engines.align_sam.spec import Train


def screen(upload: Upload, settings: Train) -> None:
    """One column is the label, and one may number the rows."""
    screening.features(upload, settings, 2)
