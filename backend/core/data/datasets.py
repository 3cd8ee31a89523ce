"""Real public data sets, read from the folder that the operator names, or else downloaded."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from backend.core.contract import config
from backend.core.contract.errors import UnavailableError
from backend.core.contract.results import Progress, Source, Steps


@dataclass(frozen=True)
class Published:
    """A Parquet file of a data set on the Hugging Face Hub, at one revision."""

    repository: str
    revision: str
    file: str


ARC_EASY, ARC_CHALLENGE = "mcqa/arc/ARC-Easy-Dev.jsonl", "mcqa/arc/ARC-Challenge-Test.jsonl"
HELLASWAG, MMLU = "mcqa/hellaswag", "mcqa/mmlu"
_ARC, _PART = ("allenai/ai2_arc", "210d026faf9955653af8916fad021475a3f00453"), "00000-of-00001"
# Where to download a path that the operator's folder lacks.
PUBLISHED = {
    ARC_EASY: Published(*_ARC, f"ARC-Easy/validation-{_PART}.parquet"),
    ARC_CHALLENGE: Published(*_ARC, f"ARC-Challenge/test-{_PART}.parquet"),
    HELLASWAG: Published(
        "Rowan/hellaswag",
        "218ec52e09a7e7462a5400043bb9a69a41d06b76",
        f"data/validation-{_PART}.parquet",
    ),
    MMLU: Published(
        "cais/mmlu", "c30699e8356da336a370243923dbaf21066bb9fe", f"all/test-{_PART}.parquet"
    ),
}
_ARC_CREDIT = "Clark et al. 2018, CC BY-SA 4.0"
SOURCES = {
    relative: Source(name=name, kind="real", credit=credit)
    for relative, name, credit in [
        (ARC_EASY, "ARC-Easy, dev split", _ARC_CREDIT),
        (ARC_CHALLENGE, "ARC-Challenge, test split", _ARC_CREDIT),
        (HELLASWAG, "HellaSwag, validation split", "Zellers et al. 2019, MIT"),
        (MMLU, "MMLU, test split", "Hendrycks et al. 2021, MIT"),
    ]
}


def at_hand(relative: str) -> bool:
    """Whether the operator's data folder holds this path."""
    return (folder := config.data_dir()) is not None and (folder / relative).exists()


def download(relative: str) -> Steps[list[dict[str, Any]]]:
    """The rows of the published form of a data set, from the Hugging Face cache if it is there."""
    from huggingface_hub import hf_hub_download
    from pyarrow import parquet

    source = PUBLISHED[relative]
    yield Progress(message=f"Fetching {source.repository}")
    try:
        file = hf_hub_download(
            source.repository, source.file, repo_type="dataset", revision=source.revision
        )
        return list(parquet.read_table(file).to_pylist())
    except Exception as error:
        raise UnavailableError(
            f"The data set {source.repository} could not be downloaded and read "
            f"({type(error).__name__}). Check the connection to huggingface.co, or put {relative} "
            "in the folder that PAPERPLAY_DATA_DIR names; docs/data.md gives its layout."
        ) from error


def path(relative: str) -> Path:
    """A file or folder of real data."""
    folder = config.data_dir()
    if folder is None or not (folder / relative).exists():
        state = "is not set" if folder is None else "does not hold it"
        raise UnavailableError(
            f"This run needs the real data {relative}, and PAPERPLAY_DATA_DIR {state}. "
            "docs/data.md says where the data comes from. The quick size needs none."
        )
    return folder / relative


def lines(relative: str) -> list[dict[str, Any]]:
    """The objects of a JSON Lines file of real data."""
    try:
        with path(relative).open(encoding="utf-8-sig") as file:
            return [json.loads(line) for line in file if line.strip()]
    except ValueError as error:
        raise UnavailableError(f"The data file {relative} is damaged ({error}).") from None


def fingerprint(relative: str) -> list[tuple[str, int, int]]:
    """Names, sizes and times of change of the data's files. Empty if it is missing."""
    folder = config.data_dir()
    if folder is None:
        return []
    target = folder / relative
    files = sorted(file for file in (target, *target.rglob("*")) if file.is_file())
    return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
