"""The page's style sheets, scripts and moving picture, for whatever hosts it."""

import functools
import hashlib
from collections.abc import Iterable
from pathlib import Path

from markupsafe import Markup

from components.draw.markup import html, join
from components.export.documents import STATIC

SCRIPTS = "scripts"
MOVING_PICTURE = STATIC / "demos.webp"
# A result that is opened from a file cannot make the page fetch a picture from another host.
OWN_PICTURES = "img-src 'self' data: blob:"


def styles() -> list[Path]:
    """The style sheets, in their order."""
    shared = ("style.css", "page.css", "home.css", "classroom.css", "lessons.css")
    return [*(STATIC / name for name in shared), *sorted(STATIC.glob("tab-*.css"))]


def scripts(*further_folders: str) -> dict[str, bytes]:
    """Scripts by addresses that change with their content. Being relative, they fit any path."""
    folders = ("page", "pictures", *further_folders)
    files = sorted(file for folder in folders for file in STATIC.glob(f"{folder}/*.js"))
    contents = {file.relative_to(STATIC).as_posix(): file.read_bytes() for file in files}
    digest = hashlib.sha256(b"".join(contents.values())).hexdigest()[:12]
    return {f"{SCRIPTS}/{digest}/{name}": content for name, content in contents.items()}


@functools.cache
def moving_picture() -> tuple[str, bytes]:
    """The address and the content of Home's picture of the first six tabs."""
    content = MOVING_PICTURE.read_bytes()
    return f"{SCRIPTS}/{hashlib.sha256(content).hexdigest()[:12]}/{MOVING_PICTURE.name}", content


def preloads(modules: Iterable[str], plotly: str) -> Markup:
    """The tags that fetch all scripts at once. `panels.js` finds Plotly's address in the last."""
    own = join(html('<link rel="modulepreload" href="{}">', address) for address in modules)
    return own + html('<link id="pp-plotly" rel="preload" as="script" href="{}">', plotly)
