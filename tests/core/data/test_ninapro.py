import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from backend.core.contract.errors import UnavailableError
from backend.core.contract.results import finish
from backend.core.data import ninapro

CONTENT = b"samples" * 100


def zipped(content):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("s1/S1_A1_E2.mat", b"other")
        archive.writestr("s1/S1_A1_E1.mat", content)
    return file.getvalue()


@pytest.fixture
def replies(monkeypatch):
    """What a stand-in for the publisher answers, in turn; then it has nothing."""
    queue = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if queue else 404)
            body = queue.pop(0) if queue else b""
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        monkeypatch.setattr(ninapro, "URL", f"http://127.0.0.1:{server.server_port}/s1.zip")
        monkeypatch.setitem(ninapro.SHA256, 1, hashlib.sha256(CONTENT).hexdigest())
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield queue
        server.shutdown()


def test_a_file_is_downloaded_once_and_again_if_damaged(replies):
    replies += [zipped(CONTENT)] * 2
    seen = []
    file = finish(ninapro.fetch(1), seen.append)
    assert seen[-1].fraction == 1
    assert finish(ninapro.fetch(1)).read_bytes() == CONTENT
    assert len(replies) == 1
    file.write_bytes(b"damaged")
    assert finish(ninapro.fetch(1)).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("sent", "words"),
    [([], "could not be"), ([b"<html>"], "could not be"), ([zipped(b"x")], "does not hold")],
    ids=["missing", "no archive", "another file"],
)
def test_a_bad_download_is_explained_and_not_kept(replies, cache_dir, sent, words):
    replies += sent
    with pytest.raises(UnavailableError, match=f"{words}.*PAPERPLAY_DATA_DIR"):
        finish(ninapro.fetch(1))
    assert not list(cache_dir.rglob("S1*"))


def test_the_checksums_are_those_of_the_real_files(real_data):
    for relative, person in ninapro.PEOPLE.items():
        assert finish(ninapro.fetch(person)) == real_data / relative
        assert (
            hashlib.sha256((real_data / relative).read_bytes()).hexdigest()
            == ninapro.SHA256[person]
        )
