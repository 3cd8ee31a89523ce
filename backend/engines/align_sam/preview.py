"""A user's labelled table as the networks will see it."""

from backend.core.contract.settings import LabelColumnSettings, Upload
from backend.core.data.reading import previews


def fill(upload: Upload, settings: LabelColumnSettings, preview: previews.Preview) -> None:
    """Show each row's label and features."""
    previews.of_labelled(upload, settings, preview)
