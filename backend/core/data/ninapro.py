"""The recordings of NinaPro DB1, downloaded from their publisher if the operator has none."""

import io
import shutil
import tempfile
import zipfile
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from tqdm import tqdm

from backend.core import background
from backend.core.contract import config
from backend.core.contract.errors import UnavailableError
from backend.core.contract.numerals import fixed
from backend.core.contract.results import Progress, Steps
from backend.core.data import datasets

URL = "https://ninapro.hevs.ch/files/DB1/Preprocessed/s{person}.zip"
# By person, of the one file in their archive that is used.
SHA256 = {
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


def path(person: int) -> str:
    """The path of one person's finger movements in the data folder."""
    return f"emg/ninapro_db1/S{person}_A1_E1.mat"


PEOPLE = {path(person): person for person in SHA256}


def fetch(person: int) -> Steps[Path]:
    """Find a recording in the operator's folder or among earlier downloads, or download it."""
    if datasets.at_hand(path(person)):
        return datasets.path(path(person))
    bar = tqdm(total=1, file=io.StringIO())  # pooch counts bytes in it, and nothing draws it
    label = f"Downloading from {urlsplit(URL).hostname}"

    def report() -> Progress:
        share = min(bar.n / bar.total, 1) if bar.total else None
        return Progress(message=f"{label}: {fixed(bar.n / 1e6, 0)} MB", fraction=share)

    return (yield from background.run(lambda: _retrieve(person, bar), report))


def _retrieve(person: int, bar: tqdm) -> Path:
    """Have pooch keep the recording, and check it, while the rest of its archive is dropped."""
    import pooch

    url, target = URL.format(person=person), config.cache_dir() / "data" / path(person)

    def download_member(url: str, output: str, _: object) -> None:
        with tempfile.TemporaryFile() as packed:
            pooch.HTTPDownloader(progressbar=bar, chunk_size=1 << 16, timeout=20)(url, packed, None)
            with zipfile.ZipFile(packed) as archive, Path(output).open("wb") as file:
                for name in archive.namelist():
                    if PurePosixPath(name).name == target.name:
                        shutil.copyfileobj(archive.open(name), file)
                        break

    advice = f"Put {path(person)} in the folder that PAPERPLAY_DATA_DIR names; see docs/data.md."
    try:
        pooch.retrieve(url, SHA256[person], target.name, target.parent, downloader=download_member)
    except (OSError, zipfile.BadZipFile) as error:  # the errors of requests are kinds of OSError
        raise UnavailableError(
            f"{url} could not be downloaded and kept ({type(error).__name__}). Check the "
            f"connection, or do without it: {advice}"
        ) from error
    except ValueError as error:
        raise UnavailableError(
            f"{url} does not hold the {target.name} we know. {advice}"
        ) from error
    return target
