"""Starting a server on a free local port. The tests use this too."""

import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

import psutil

PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class Server:
    """A running server, with the seconds that it took to give its first page."""

    url: str
    process: psutil.Process
    log: Path
    seconds: float


def free_port() -> int:
    """A port that nothing on this machine listens on."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def answers(port: int, path: str = "/") -> bool:
    """Whether a local server gives that page."""
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request("GET", path)
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()


@contextmanager
def serving(
    command: Sequence[str],
    environment: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    port: int | None = None,
) -> Iterator[Server]:
    """Run a Gradio program, with a cache and an upload folder of its own."""
    port = port or free_port()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        log = Path(folder) / "server.log"
        own = {
            "GRADIO_SERVER_NAME": "127.0.0.1",
            "GRADIO_SERVER_PORT": str(port),
            "GRADIO_TEMP_DIR": str(Path(folder) / "uploads"),
            "PAPERPLAY_CACHE_DIR": str(Path(folder) / "cache"),
        }
        start = time.perf_counter()
        with log.open("wb") as out:
            env = os.environ | own | dict(environment or {})
            process = subprocess.Popen(command, env=env, cwd=cwd, stdout=out, stderr=out)
        handle = psutil.Process(process.pid)
        try:
            while not answers(port):
                if process.poll() is not None or time.perf_counter() > start + PATIENCE_SECONDS:
                    raise RuntimeError(f"The server did not start:\n{log.read_text('utf-8')}")
                time.sleep(0.02)
            yield Server(f"http://127.0.0.1:{port}", handle, log, time.perf_counter() - start)
        finally:
            with suppress(psutil.Error):
                for child in handle.children(recursive=True):
                    child.kill()
            process.kill()
            process.wait()
