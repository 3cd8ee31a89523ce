"""Rows of pictures, which all of the tab's views are built from."""

from markupsafe import Markup

from backend.engines.diffusion_blend.outputs import DiffusionImageRow
from components.draw.markup import html, join, titled

BLANK = Markup("<i></i>")
_MODELS = {"base": "Base model", "blend": "Your blend"}


def image(png: str, alt: str) -> Markup:
    """A picture from a result."""
    return html('<img alt="{}" src="data:image/png;base64,{}">', alt, png)


def grid(kind: str, across: int, cells: list[Markup], label: str = "") -> Markup:
    """Lay out cells, `across` to a row, in a box whose CSS class is `kind`."""
    heading = html('<div class="pp-label">{}</div>', label) if label else Markup()
    return heading + html('<div class="{}" style="--across:{}">{}</div>', kind, across, join(cells))


def gallery(table: list[DiffusionImageRow]) -> Markup:
    """The base model's pictures over the blend's."""
    count = 1 + max(row["image"] for row in table)
    rows = []
    for model, name in _MODELS.items():
        cells = [
            image(r["png"], f"{name}, picture {r['image'] + 1}")
            for r in table
            if r["model"] == model
        ]
        rows.append(grid("pp-gallery", max(count, 4), cells or [BLANK] * count, name))
    return titled("The same noise, denoised twice", join(rows))
