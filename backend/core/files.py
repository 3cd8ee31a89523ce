"""Writing a file that other processes may be reading, or writing too."""

import errno
import uuid
from pathlib import Path

READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS)  # the errors of a folder that takes no file


def write_whole(path: Path, content: bytes) -> None:
    """Write a file atomically: readers see the old content or the new, and never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{uuid.uuid4().hex}.part")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
