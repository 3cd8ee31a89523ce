"""Downloading one upstream file, with progress, and checking it against its SHA-256."""

import errno
import io
import re
from functools import partial
from pathlib import Path
from typing import BinaryIO
from urllib.parse import urlsplit

from tqdm import tqdm

from backend.core import background
from backend.core.contract import config
from backend.core.contract.errors import UnavailableError
from backend.core.contract.numerals import fixed
from backend.core.contract.results import Progress, Steps
from backend.core.data import checksums
from backend.core.data.manifest import UpstreamFile
from backend.core.files import READ_ONLY

_ON_THE_HUB = re.compile(r"https://huggingface\.co/datasets/([^/]+/[^/]+)/resolve/(\w+)/(.+)")
_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)


def download(file: UpstreamFile, target: Path, label: str) -> Steps[Path]:
    """Download a file to `target`, or into the Hugging Face cache, and return where it is.

    A disk that cannot take it raises `OSError`, and any other failure `UnavailableError`.
    """
    bar = tqdm(total=file.size, file=io.StringIO())  # pooch counts bytes in it; nothing draws it

    def report() -> Progress:
        share = min(bar.n / (bar.total or file.size), 1)
        return Progress(message=f"{label}: {fixed(bar.n / 1e6, 0)} MB", fraction=share)

    host = urlsplit(file.url).hostname
    try:
        with target.open("wb") as output:  # closing it also ends a download that was stopped
            cached = yield from background.run(lambda: _retrieve(file.url, output, bar), report)
    except Exception as error:  # each of the two libraries has its own kinds
        if isinstance(error, OSError) and error.errno in _DISK_ERRORS:
            raise
        status = getattr(getattr(error, "response", None), "status_code", None)
        reason = f"HTTP {status}" if status else type(error).__name__
        raise UnavailableError(f"The download from {host} failed ({reason}).") from error
    found = cached or target
    if file.sha256 and checksums.of_bytes(found) != file.sha256:
        raise UnavailableError(f"The file from {host} does not have the pinned checksum.")
    return found


def _retrieve(url: str, output: BinaryIO, bar: tqdm) -> Path | None:
    """Write a URL's content to `output`, or for a file on the Hub return its place in the cache.

    The Hub's own client is used there, since it honours `HF_ENDPOINT` and `HF_HUB_OFFLINE`.
    """
    if on_the_hub := _ON_THE_HUB.fullmatch(url):
        from huggingface_hub import hf_hub_download

        repository, revision, name = on_the_hub.groups()
        fetch = partial(hf_hub_download, repository, name, repo_type="dataset", revision=revision)
        try:
            return Path(fetch())
        except OSError as error:  # a Space may leave the Hugging Face cache read-only
            if error.errno not in READ_ONLY:
                raise
        return Path(fetch(cache_dir=config.cache_dir() / "models"))
    import pooch

    pooch.HTTPDownloader(progressbar=bar, chunk_size=1 << 16, timeout=30)(url, output, None)
    return None
