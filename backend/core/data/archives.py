"""Real data that its publisher offers in zip archives: downloaded on request, and checksummed."""

import hashlib
import io
import uuid
import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import httpx

from backend.core.contract import config
from backend.core.contract.errors import UnavailableError
from backend.core.contract.results import Progress, Steps
from backend.core.data import datasets

LARGEST_MB = 200  # several times any of these archives


@dataclass(frozen=True)
class Archived:
    """The archive that holds a file, and the file's own SHA-256."""

    url: str
    sha256: str


def ninapro(person: int) -> str:
    """The path of one person's finger movements in NinaPro DB1."""
    return f"emg/ninapro_db1/S{person}_A1_E1.mat"


_NINAPRO = {
    1: "cf439f96c4327094ae9f4a6acdef8527523faa6f67b1bb021d3f00ee41d9b971",
    2: "e34f43ee718b2a641201f72763bcdd8e5d7b292507410c96a9bd697cd77ae3cd",
    3: "b669a8d8634aeeaa6051d050267310fd77955e8008fb834c962157f7538af0f0",
    4: "279144d0eddbea4f8d0fbcadbb0a1f2b30cc38b5e27a47ea6c0bb512477f9fc0",
    7: "479897e9764f8695177749ebd50b7d8fdf12b6c7cff0af90cbcb27cea2a76224",
    8: "76b78ebf85a26e40c3b884530af11db361ab0d609ae119b95c5f0db2af8f25fd",
    9: "4e9a857d2ce9031a480cf2cacf7ce7570df25218229278f3b6a7476856541c75",
    10: "119fc9b6ab61c2961578018b5743c66e1d887ed708fb4120d16119f74a61f794",
    11: "6091b27dbed7f4f21aab4bde73ddde95c80fcee3f5b47c323355154f06ea75b8",
    12: "bf80464749ebc5195ef25f86bbbe10e25b4c258831a31e930f5450a449e87eb0",
    13: "b89eadbd8ce6c8009dc7f3fe0b6e36718a3017cd1c62d067222a78127e5ffb36",
    14: "e39db846ac167417200ddb30d036936f9f77e64e1b2931d44663b7067623fa39",
    15: "08fa85a460f6e99e7f791ab01876644a9d932aff39ab411a62c065c1948c07df",
    16: "dbbbef62e657d49af7d2b36b404f4f19fccd397e760de0b7437f579a26d907ec",
    17: "657a840f0e966ebd7a73e01f972eeb8a20adf2336dfebfc03dfb6bd29d3d95d7",
    18: "3123687583d4bea569e9fee8992ca82aae4239be38c6660d9ccd29a709ca2542",
    19: "a1afd20464b60c4892c68b36d4d0a06de8f4b8f2ad902937685171a2d895a272",
    20: "fa6062ec863fccb39681f6e7c262d923cce89383c5242c4a5b8dfcec5d363501",
    21: "1b685f361f5b36ae50752cb24dd41a4c5423bffdfac31927c836425de2a620b7",
    22: "c790ce5d8a3254e3b08abd3af24510596e0d979f0ea076059ece7d969d1420e2",
    25: "0a3151ef1e6a20d36acec995428842de7a22eeaec0c4f9b605e272f6ec63ca30",
}
# What takes the place of a path that the operator's folder lacks.
ARCHIVED = {
    ninapro(n): Archived(f"https://ninapro.hevs.ch/files/DB1/Preprocessed/s{n}.zip", digest)
    for n, digest in _NINAPRO.items()
}


def fetch(relative: str) -> Steps[Path]:
    """The file: from the operator's folder, from an earlier download, or from its publisher."""
    if datasets.at_hand(relative):
        return datasets.path(relative)
    source, kept = ARCHIVED[relative], config.cache_dir() / "data" / relative
    if kept.is_file() and hashlib.sha256(kept.read_bytes()).hexdigest() == source.sha256:
        return kept
    instead = f"Put {relative} in the folder that PAPERPLAY_DATA_DIR names; see docs/data.md."
    try:
        content = _member((yield from _download(source.url)), kept.name)
        if hashlib.sha256(content).hexdigest() != source.sha256:
            raise UnavailableError(f"{source.url} does not hold the {kept.name} we know. {instead}")
        kept.parent.mkdir(parents=True, exist_ok=True)
        draft = kept.with_suffix(f".{uuid.uuid4().hex}.part")
        draft.write_bytes(content)
        draft.replace(kept)
    except (httpx.HTTPError, zipfile.BadZipFile, OSError) as error:
        raise UnavailableError(
            f"{source.url} could not be downloaded and kept ({type(error).__name__}). Check the "
            f"connection, or do without it: {instead}"
        ) from error
    return kept


def _download(url: str) -> Steps[io.BytesIO]:
    received, label = io.BytesIO(), f"Downloading from {httpx.URL(url).host}"
    yield Progress(message=label)
    with httpx.stream("GET", url, follow_redirects=True, timeout=20) as response:
        size = int(response.raise_for_status().headers.get("content-length", 0))
        for chunk in response.iter_bytes(500_000):
            received.write(chunk)
            if (done := received.tell()) > LARGEST_MB * 1e6:
                raise zipfile.BadZipFile
            yield Progress(
                message=f"{label}: {done / 1e6:.0f}{f' of {size / 1e6:.0f}' * bool(size)} MB",
                fraction=min(done / size, 1) if size else None,
            )
    return received


def _member(archive: io.BytesIO, name: str) -> bytes:
    """The file of that name, in whichever of the archive's folders. Empty if there is none."""
    with zipfile.ZipFile(archive) as opened:
        for path in opened.namelist():
            if PurePosixPath(path).name == name:
                with opened.open(path) as file:
                    return file.read(LARGEST_MB * 1_000_000)
    return b""
