"""A user's labelled series as the networks will see them."""

from backend.core.contract.settings import LabelColumnSettings, Upload
from backend.core.data.reading import previews


def fill(upload: Upload, settings: LabelColumnSettings, preview: previews.Preview) -> None:
    """Show each series' label and first values."""
    previews.of_labelled(upload, settings, preview, series=True)
