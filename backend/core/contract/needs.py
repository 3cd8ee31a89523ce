"""What a run will use: its time, its pretrained models and its public data."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Checkpoint:
    """A pretrained model: a Hub repository at one revision, or a folder. A size of 0 is unknown.

    `files` must all be there, the first in the top folder. `extras` are fetched where they exist.
    A model that `allows_bfloat16` runs in that precision on a processor that has it natively.
    """

    name: str
    revision: str = "main"
    download_mb: int = 0
    memory_mb: int = 0
    files: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    allows_bfloat16: bool = False


@dataclass(frozen=True)
class Needs:
    """A run's rough seconds on two cores, its models, and its paths in the data folder.

    Work made of many tiny operations is slowed by threads, and sets `parallel` off.
    """

    seconds: float
    models: tuple[Checkpoint, ...] = ()
    data: tuple[str, ...] = ()
    parallel: bool = True
