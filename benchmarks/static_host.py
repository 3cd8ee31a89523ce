"""A plain file server on loopback, which serves a folder under a sub-path."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any


class PlainHost(ThreadingHTTPServer):
    """It notes each file that it is asked to send."""

    request_queue_size = 64  # a browser opens more connections at once than the usual 5
    sent: list[Path]
    url: str


class _NotingHandler(SimpleHTTPRequestHandler):
    server: PlainHost

    def do_GET(self) -> None:
        path = Path(self.translate_path(self.path))
        self.server.sent.append(path / "index.html" if path.is_dir() else path)
        super().do_GET()

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def hosting(folder: Path) -> Iterator[PlainHost]:
    """Serve a folder at an address that ends in its name."""
    with PlainHost(("127.0.0.1", 0), partial(_NotingHandler, directory=folder.parent)) as host:
        host.sent, host.url = [], f"http://127.0.0.1:{host.server_port}/{folder.name}"
        threading.Thread(target=host.serve_forever, daemon=True).start()
        try:
            yield host
        finally:
            host.shutdown()
