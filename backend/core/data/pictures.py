"""Pictures as text, for a result's tables and for the page."""

import base64
import io

from PIL import Image


def png(picture: Image.Image) -> str:
    """Encode a picture as a PNG file in base 64."""
    picture.save(file := io.BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()


def address(picture: Image.Image) -> str:
    """Encode a picture as a data URL, for the `src` of an image."""
    return "data:image/png;base64," + png(picture)
