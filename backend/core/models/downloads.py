"""Downloading a model's files from the Hugging Face Hub into a cache that can be written.

huggingface_hub keeps each finished file. It writes an unfinished one under a name of its own, while
it holds that file's lock, and never resumes one that another process began.
"""

import atexit
import io
import os
from contextlib import suppress
from fnmatch import fnmatchcase
from importlib import import_module
from pathlib import Path
from typing import Any

from backend.core.contract import config
from backend.core.contract.needs import Checkpoint
from backend.core.files import READ_ONLY

_SAFE_FILES = ("*.json", "*.safetensors", "merges.txt", "*.model")
_UNFINISHED = "*.*.incomplete"  # <the file's hash>.<the download's own mark>.incomplete


def caches() -> tuple[Path, Path]:
    """The Hugging Face cache, and ours, which takes the downloads if the first is read-only."""
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE), config.cache_dir() / "models"


def first_file(model: Checkpoint) -> str:
    """The file by which a model is found in a cache."""
    return model.files[0] if model.files else "config.json"


def cached_file(model: Checkpoint, name: str, cache: Path) -> Path | None:
    """One finished file of the model, if this cache holds it."""
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError, OSError):  # the name is no repository's, or the cache is unreadable
        found = try_to_load_from_cache(model.name, name, cache, model.revision)
        return Path(found) if isinstance(found, str) else None
    return None


class ModelDownload:
    """The download of a model's safe files. One thread runs it, and others may read `received`."""

    def __init__(self, model: Checkpoint) -> None:
        self._model, self._cache = model, caches()[0]
        self._names = list(model.files)
        self._transferred = 0.0

    def received(self) -> float:
        """The bytes that have arrived, be it now, earlier, or through another process's download.

        Xet storage writes a file in large bursts, so our own transfer can be ahead of the disk.
        """
        return max(self._transferred, self._finished() + self._unfinished())

    def run(self) -> None:
        """Download what is missing."""
        import_module("psutil")  # if it were first imported at exit, Ctrl-C would lose its status
        atexit.unregister(_drop_own_unfinished)
        atexit.register(_drop_own_unfinished)
        self._names = _file_names(self._model)
        try:
            self._download_files()
        except OSError as error:
            if error.errno not in READ_ONLY:
                raise
            self._cache = caches()[1]
            # Xet's own folder lies beside the Hugging Face cache, and is as likely to be read-only.
            os.environ.setdefault("HF_XET_CACHE", str(self._cache / "xet"))
            self._download_files()
        sweep(self._model)  # a download that this one waited for may have died meanwhile

    def _download_files(self) -> None:
        """Go file by file, since Python cannot exit before the threads of `snapshot_download`."""
        from huggingface_hub import hf_hub_download
        from tqdm import tqdm

        download = self

        class ByteCounter(tqdm):  # type: ignore[misc]
            def __init__(self, *args: Any, **kwargs: Any) -> None:
                kwargs.pop("name", None)
                super().__init__(*args, **{**kwargs, "file": io.StringIO()})
                self.reached: float = download._finished()

            def update(self, n: float | None = 1) -> None:
                self.reached += n or 0
                download._transferred = max(download._transferred, self.reached)

        for name in self._names:
            hf_hub_download(
                self._model.name,
                name,
                revision=self._model.revision,
                cache_dir=self._cache,
                tqdm_class=ByteCounter,
            )

    def _finished(self) -> int:
        files = (cached_file(self._model, name, self._cache) for name in self._names)
        return sum(file.stat().st_size for file in files if file)

    def _unfinished(self) -> int:
        """The size of the file that is being written, which is the one that changed last."""
        with suppress(OSError):  # it may be finished, and renamed, at any moment
            found = [file.stat() for file in _unfinished_files(self._model, self._cache)]
            return max(((stat.st_mtime, stat.st_size) for stat in found), default=(0, 0))[1]
        return 0


def _file_names(model: Checkpoint) -> list[str]:
    """List the files to download, ending with the first, so that half a model is never found."""
    from huggingface_hub import list_repo_files

    names = list(model.files)
    if model.extras or not model.files:
        names += [
            name
            for name in list_repo_files(model.name, revision=model.revision)
            if any(fnmatchcase(name, pattern) for pattern in model.extras or _SAFE_FILES)
            and (model.files or "/" not in name)
        ]
    return sorted(dict.fromkeys(names), key=lambda name: name == first_file(model))


def _repository(model: Checkpoint) -> str:
    return "--".join(["models", *model.name.split("/")])


def _unfinished_files(model: Checkpoint, cache: Path) -> list[Path]:
    return list((cache / _repository(model) / "blobs").glob(_UNFINISHED))


def sweep(model: Checkpoint) -> None:
    """Delete what killed downloads of the model left. A live download holds its file's lock."""
    from huggingface_hub.utils import WeakFileLock  # type: ignore[attr-defined]

    for cache in caches():
        with suppress(OSError):
            for file in _unfinished_files(model, cache):
                lock = cache / ".locks" / _repository(model) / f"{file.name.partition('.')[0]}.lock"
                with suppress(OSError), WeakFileLock(lock, timeout=0.1):  # a timeout is an OSError
                    file.unlink()


def _drop_own_unfinished() -> None:
    """Delete the files that this process is still writing as it exits, as after Ctrl-C."""
    import psutil  # which a browser lacks

    with suppress(OSError, psutil.Error):  # Windows deletes no open file, and leaves it to `sweep`
        for opened in psutil.Process().open_files():
            if (file := Path(opened.path)).match(f"blobs/{_UNFINISHED}"):
                file.unlink()
