"""The pinned files that a site takes from npm and PyPI: Pyodide, wheels, Plotly and a font.

`runtime.json` lists them. To change one, edit its address, and run `python -m
components.site.runtime` to print the size and checksum of what is there.
"""

import hashlib
import io
import json
import tarfile
import urllib.request
import zipfile
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from pydantic import Field

from backend.core.contract import config
from backend.core.contract.errors import UnavailableError
from backend.core.contract.results import Steps
from backend.core.data import checksums, downloading
from backend.core.data.manifest import UpstreamFile
from backend.core.files import write_whole

PINS = Path(__file__).with_name("runtime.json")
# No wheel's tests, type stubs, C sources or code for another processor are needed to run it.
_IDLE = ("*/tests/*", "*.pyi", "*.h", "*.c", "*.a", "*.pxd", "*-linux-gnu.so", "*.data/*")


class PinnedPackage(UpstreamFile):
    """A wheel that is taken `without` some files, or an npm package of which some are `taken`."""

    taken: dict[str, str] = Field(default_factory=dict)
    without: list[str] = Field(default_factory=list)

    @property
    def path(self) -> Path:
        """Where it is kept on this machine."""
        return config.cache_dir() / "site" / self.url.rpartition("/")[2]

    def files(self) -> Iterator[tuple[str, bytes]]:
        """What the site takes from it, each with its name there."""
        if self.taken:
            with tarfile.open(self.path) as package:
                for member, name in self.taken.items():
                    yield name, (package.extractfile(f"package/{member}") or io.BytesIO()).read()
            return
        with zipfile.ZipFile(self.path) as wheel:
            for name in wheel.namelist():
                if not any(fnmatchcase(name, one) for one in ("*/", *_IDLE, *self.without)):
                    yield name, wheel.read(name)


def pinned() -> dict[str, PinnedPackage]:
    """The packages by name."""
    return {n: PinnedPackage(**pin) for n, pin in json.loads(PINS.read_text("utf-8")).items()}


def fetch() -> Steps[dict[str, PinnedPackage]]:
    """Download each package that is missing or damaged, and keep it."""
    packages = pinned()
    for name, package in packages.items():
        if package.path.is_file() and checksums.of_bytes(package.path) == package.sha256:
            continue
        try:
            write_whole(package.path, b"")
            yield from downloading.download(package, package.path, name)
        except OSError as error:
            raise UnavailableError(
                f"{name} cannot be kept in the cache: {error.strerror}."
            ) from None
        except UnavailableError as error:
            raise UnavailableError(f"A site needs {name}. {error}") from None
    return packages


if __name__ == "__main__":
    for named, one in pinned().items():
        with urllib.request.urlopen(one.url) as response:
            content = response.read()
        print(named, len(content), hashlib.sha256(content).hexdigest())
