"""Finished results: on disk for everyone, or in memory for the visitor whose data made them."""

import functools
import hashlib
import itertools
import json
import os
import sys
import threading
import time
from collections import OrderedDict
from contextlib import suppress
from importlib import metadata, resources
from pathlib import Path

from backend import core
from backend.core.contract import config, lesson
from backend.core.contract.errors import InputError
from backend.core.contract.results import Result
from backend.core.contract.settings import ClaimSettings
from backend.core.data import datasets
from backend.core.files import write_whole
from backend.core.models import hub
from backend.core.runtime.jobs import Job

_LIBRARIES = (
    *("torch", "transformers", "diffusers", "peft"),
    *("numpy", "scipy", "scikit-learn", "shap", "pymunk", "shapely"),
)
_writes = itertools.count()
_unwritable: set[Path] = set()  # the folders that the log has been told of


def key(job: Job) -> str:
    """A digest of everything that the job's result depends on."""
    parts = [
        job.experiment.name,
        job.settings.model_dump(),
        job.upload and [job.upload.name, job.digest],
        _code_digest(job.paper.engine, job.paper.assets),
        [[model.name, hub.revision(model)] for model in job.needs.models],
        [datasets.fingerprint(relative) for relative in job.needs.data],
        [config.dtype_name(), config.device_name()],
    ]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


@functools.cache
def _code_digest(engine: str, assets: Path) -> str:
    """Hash the engine's and the core's source, the paper's assets and the libraries' versions."""
    folders = [Path(str(resources.files(package))) for package in (engine, core.__name__)]
    files = [file for folder in folders for file in sorted(folder.rglob("*.py"))]
    unread = ("article.md", lesson.TOUR_FILE, "recorded")
    files += [
        file
        for file in sorted(assets.rglob("*.*"))
        if file.relative_to(assets).parts[0] not in unread
    ]
    digest = hashlib.sha256(" ".join(map(metadata.version, _LIBRARIES)).encode())
    for file in files:
        digest.update(file.name.encode() + file.read_bytes())
    return digest.hexdigest()


def is_shared(job: Job) -> bool:
    """Whether the job's result may be given to anyone who asks for an equal one."""
    return job.experiment.cached and not job.private


def _path(job: Job) -> Path | None:
    return config.cache_dir() / "results" / f"{key(job)}.json" if is_shared(job) else None


def resuming_folder(experiment: str, settings: ClaimSettings) -> Path | None:
    """Where an unfinished claim check may keep its work. A quick or private one keeps none."""
    job = Job.create(experiment, dict(settings))
    if settings.size != "full" or job.private:
        return None
    return config.cache_dir() / "unfinished" / key(job)


def _checksum(content: bytes) -> bytes:
    """Compute an entry's first line, without which a changed digit would pass for a result."""
    return b'"%s"' % hashlib.sha256(content).hexdigest().encode()


def read(job: Job) -> Result | None:
    """The job's result from disk. A damaged entry counts as none."""
    if path := _path(job):
        with suppress(OSError, InputError):
            checksum, _, content = path.read_bytes().partition(b"\n")
            if checksum != _checksum(content):
                return None
            result = Result.from_json(content)
            with suppress(OSError):
                os.utime(path)
            return result
    return None


def write(job: Job, result: Result) -> None:
    """Store a result on disk unless it is private. A cache that cannot be written is no error."""
    if not (path := _path(job)):
        return
    reason = ""
    try:
        content = result.model_dump_json().encode()
        write_whole(path, _checksum(content) + b"\n" + content)
    except ValueError:  # text that is not valid Unicode
        return
    except OSError as error:
        reason = error.strerror or "it cannot be written"
    if reason:  # said outside the handler, since a server's log hides what is written in one
        _warn_once(reason)
    elif next(_writes) % 50 == 0:
        with suppress(OSError):  # another server may be trimming the same folder
            trim(path.parent)


def _warn_once(reason: str) -> None:
    if (folder := config.cache_dir()) not in _unwritable:
        _unwritable.add(folder)
        print(
            f"Warning: results cannot be cached in {folder} ({reason}), so each is computed "
            "afresh. Free some space, or name another folder in PAPERPLAY_CACHE_DIR.",
            file=sys.stderr,
        )


def trim(folder: Path) -> None:
    """Delete the least recently used entries until the cache is within its limit."""
    entries = sorted(
        ((file.stat(), file) for file in folder.iterdir()), key=lambda e: e[0].st_mtime
    )
    excess = sum(stat.st_size for stat, _ in entries) - config.CACHE_MB.value * 1e6
    for stat, file in entries:
        if excess <= 0:
            break
        file.unlink(missing_ok=True)
        excess -= stat.st_size


class PrivateResults:
    """Results made from uploads and typed text, each readable only by its visitor, for a while."""

    def __init__(self, size: int = 128, seconds: float = 3600) -> None:
        self._size, self._seconds = size, seconds
        self._entries: OrderedDict[tuple[str, str], tuple[float, Result]] = OrderedDict()
        self._lock = threading.Lock()

    def read(self, visitor: str, job: Job) -> Result | None:
        """The visitor's own earlier result for this job."""
        name = (visitor, key(job))
        with self._lock:
            self._expire()
            return self._entries[name][1] if name in self._entries else None

    def write(self, visitor: str, job: Job, result: Result) -> None:
        """Remember a result for its visitor."""
        if job.experiment.cached:
            name = (visitor, key(job))
            with self._lock:
                self._entries.pop(name, None)
                self._entries[name] = (time.monotonic() + self._seconds, result)
                self._expire()

    def forget(self, visitor: str) -> None:
        """Drop all of a visitor's results."""
        with self._lock:
            for name in [name for name in self._entries if name[0] == visitor]:
                del self._entries[name]

    def _expire(self) -> None:
        while self._entries and (
            len(self._entries) > self._size
            or next(iter(self._entries.values()))[0] <= time.monotonic()
        ):
            self._entries.popitem(last=False)
