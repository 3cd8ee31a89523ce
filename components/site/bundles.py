"""The Python that a site's worker runs: the runtime, the libraries, our own code and its assets."""

import hashlib
import io
import json
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from backend.core import catalog
from backend.core.contract import config
from components.site.runtime import PinnedPackage

PLOTLY = "plotly.js"
Published = Iterator[tuple[str, bytes]]


def digest(content: bytes) -> str:
    """A name for some content, under which a browser may keep it for ever."""
    return hashlib.sha256(content).hexdigest()[:16]


def _zipped(files: Iterable[tuple[str, bytes]]) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files:
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _files(folder: Path) -> Published:
    for file in sorted(folder.rglob("*")):
        parts = file.relative_to(config.ROOT).parts
        if file.is_file() and not any(part.startswith((".", "__pycache__")) for part in parts):
            yield "/".join(parts), file.read_bytes()


def folder_of(package: PinnedPackage) -> str:
    """Where the site has an npm package's files."""
    return f"vendor/{package.path.stem}/"


def published(packages: Mapping[str, PinnedPackage], papers: Sequence[str]) -> Published:
    """Each file with its address. `contents.json` tells `worker.js` what to do with them."""
    archives = {
        "paperplay": _zipped(f for p in ("backend", "components") for f in _files(config.ROOT / p))
    }
    for name, package in packages.items():
        if package.taken:
            yield from ((folder_of(package) + file, content) for file, content in package.files())
        else:
            archives[name] = _zipped(package.files())
    named = {f"python/{name}-{digest(zipped)}.zip": zipped for name, zipped in archives.items()}
    yield from named.items()
    lazy = {"plotly/package_data/plotly.min.js": folder_of(packages[PLOTLY]) + PLOTLY}
    for path, content in (file for name in papers for file in _files(catalog.paper(name).assets)):
        # Under this ending no host compresses or converts the file, so its length can be relied on.
        lazy[path] = f"python/assets/{digest(content)}.dat"
        yield lazy[path], content
    contents = {"runtime": folder_of(packages["pyodide"]), "folder": "/paperplay", "lazy": lazy}
    yield "python/contents.json", json.dumps(contents | {"archives": list(named)}).encode()
