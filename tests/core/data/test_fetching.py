"""Fetching data sets, from a loopback server that stands in for their publishers."""

import errno
import hashlib
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from backend.core import catalog
from backend.core.contract.errors import UnavailableError
from backend.core.contract.results import finish
from backend.core.data import datasets, downloading, fetching, manifest
from backend.core.data.manifest import DataSet
from backend.core.runtime import preparing
from components.cli import main

CONTENT = b'{"made": "up"}\n' * 20_000
PIN = hashlib.sha256(CONTENT).hexdigest()


class Publisher(BaseHTTPRequestHandler):
    """Answers by the first part of the path: rightly, or in one of the ways a download fails."""

    def do_GET(self):
        self.server.asked.append(self.path)
        way = self.path.split("/")[1]
        body = b"<html>" if way == "wrong" else CONTENT
        self.send_response(404 if way == "gone" else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if way in ("cut", "stalled") else body)
        if way == "stalled":
            self.server.over.wait(30)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def publisher(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Publisher) as server:
        server.asked, server.over = [], threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.over.set()
        server.shutdown()


@pytest.fixture
def declare(publisher, monkeypatch):
    """Put made-up sets in place of the real ones. Each of `ways` is a copy of the set."""
    declared = []
    monkeypatch.setattr(manifest, "data_sets", lambda: declared)

    def add(name, *ways, paths=(), upstream_pin=PIN, recipe=None, papers=("dft",), **fields):
        paths = paths or [f"text/{name}.jsonl"]
        address = f"http://127.0.0.1:{publisher.server_port}"
        copies = [
            {
                "source": f"{way}.example",
                "third_party": i > 0,
                "recipe": recipe,
                "files": [
                    {"url": f"{address}/{way}/{path}", "size": len(CONTENT), "sha256": upstream_pin}
                    for path in paths
                ],
            }
            for i, way in enumerate(ways)
        ]
        files = dict.fromkeys(paths, PIN)
        declared.append(
            DataSet(name=name, papers=papers, licence="CC0", files=files, copies=copies, **fields)
        )
        return declared[-1]

    return add


@pytest.fixture
def named_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PAPERPLAY_DATA_DIR", str(tmp_path / "named"))
    return tmp_path / "named"


def files_in(folder):
    return sorted(f.relative_to(folder).as_posix() for f in folder.rglob("*") if f.is_file())


def put(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)


def test_the_command_shows_the_terms_and_fetches_once_to_where_readers_look(
    declare, publisher, cache_dir, capsys
):
    declare("sums", "good", "mirror")
    declare("other", "good", papers=["mip"])
    terms = (
        "sums: 0.3 MB from good.example (the publisher's copy), "
        "or else 0.3 MB from mirror.example (a third party's copy). Licence: CC0."
    )
    assert main(["data", "dft", "--list"]) == 0
    assert (capsys.readouterr().out.splitlines()[0], publisher.asked) == (terms, [])
    for _ in range(2):
        assert main(["data", "dft"]) == 0
        first, _, last = capsys.readouterr().out.splitlines()
        assert (first, last) == (terms, "sums: ready")
    assert publisher.asked == ["/good/text/sums.jsonl"]
    assert files_in(cache_dir) == ["data/text/sums.jsonl"]
    assert datasets.lines("text/sums.jsonl")[0] == {"made": "up"}


def test_the_command_explains_a_paper_with_no_data_and_refuses_an_unknown_one(declare, capsys):
    assert (main(["data", "polyshap"]), main(["data", "nothing"])) == (0, 2)
    assert capsys.readouterr().out == "No data set is needed by polyshap.\n"


def test_one_sets_failure_does_not_stop_the_others(declare, named_folder, capsys):
    declare("lost", "gone")
    declare("sums", "good")
    assert main(["data"]) == 1
    assert capsys.readouterr().err.endswith("Not fetched: lost.\n")
    assert files_in(named_folder) == ["text/sums.jsonl"]


@pytest.mark.parametrize(
    ("way", "fields", "words"),
    [
        ("gone", {}, r"failed \(HTTP 404\)"),
        ("cut", {}, "failed"),
        ("wrong", {}, "does not have the pinned checksum"),
        ("wrong", {"upstream_pin": None}, "does not give the pinned text/sums.jsonl"),
        ("wrong", {"upstream_pin": None, "recipe": "signals:ninapro"}, "could not be read"),
    ],
)
def test_a_bad_download_is_explained_and_leaves_nothing(declare, cache_dir, way, fields, words):
    declare("sums", way, **fields)
    with pytest.raises(UnavailableError, match=f"{words}.*paperplay data dft.*PAPERPLAY_DATA_DIR"):
        finish(fetching.fetch_missing(["text/sums.jsonl"]))
    assert list((cache_dir / "data").iterdir()) == []


def test_a_third_partys_copy_is_named_when_the_publishers_fails(declare):
    declare("sums", "wrong", "mirror")
    seen = []
    finish(fetching.fetch_missing(["text/sums.jsonl"]), seen.append)
    assert datasets.path("text/sums.jsonl").read_bytes() == CONTENT
    assert any("mirror.example, a third party's copy" in report.message for report in seen)
    assert seen[-1].fraction == 1


def test_a_stopped_download_never_counts_as_present(declare, cache_dir):
    declare("sums", "stalled", paths=["pair/a", "pair/b"])
    steps = fetching.fetch_missing(["pair"])
    next(report for report in steps if report.fraction)
    assert not datasets.at_hand("pair")
    steps.close()
    assert list((cache_dir / "data").iterdir()) == []


def test_what_a_killed_download_left_is_removed_a_day_later(declare, cache_dir):
    for name in ("old", "running"):
        put(cache_dir / "data" / f".unfinished-{name}" / "upstream-0", b"half")
    os.utime(cache_dir / "data" / ".unfinished-old", (0, 0))
    finish(fetching.install(declare("sums", "good"), cache_dir / "data"))
    assert files_in(cache_dir / "data") == [".unfinished-running/upstream-0", "text/sums.jsonl"]


def test_a_folder_that_cannot_be_made_is_explained(declare, publisher, named_folder, capsys):
    declare("sums", "good")
    put(named_folder, b"a file is in the way")
    assert (main(["data"]), publisher.asked) == (1, [])
    assert "set PAPERPLAY_DATA_DIR to a folder that can be written" in capsys.readouterr().err


@pytest.mark.parametrize("writer", [(downloading, "_retrieve"), (Path, "write_bytes")])
@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_full_or_read_only_disk_is_not_blamed_on_the_network(
    declare, monkeypatch, cache_dir, writer, code
):
    def refuse(*arguments):
        raise OSError(code, os.strerror(code))

    declare("sums", "good", "mirror")
    monkeypatch.setattr(*writer, refuse)
    with pytest.raises(UnavailableError, match=f"{os.strerror(code)}.*PAPERPLAY_CACHE_DIR"):
        finish(fetching.fetch_missing(["text/sums.jsonl"]))
    assert files_in(cache_dir) == []


def test_the_operators_own_versions_are_left_alone(declare, named_folder, capsys):
    declare("sums", "good", paths=["text/a", "text/b"])
    declare("quiz", "good", paths=["quiz/whole"], open_folder="quiz")
    put(named_folder / "text" / "a", b"mine")
    put(named_folder / "quiz" / "part", b"mine")
    assert [data_set.name for data_set in datasets.missing(["text", "quiz"])] == ["sums"]
    assert main(["data"]) == 0
    assert "sums: not the pinned version, but left as it is" in capsys.readouterr().out
    assert files_in(named_folder) == ["quiz/part", "text/a", "text/b"]
    assert datasets.path("text/a").read_bytes() == b"mine"


def test_a_run_fetches_its_one_file_into_the_cache_and_again_if_damaged(
    declare, publisher, named_folder, cache_dir
):
    declare("people", "good", paths=["emg/1", "emg/2", "emg/3"], automatic=True, separate=True)
    put(named_folder / "emg" / "3", b"mine")
    assert [(s.mb, list(s.files)) for s in datasets.missing(["emg/2", "emg/3"])] == [
        (0.3, ["emg/2"])
    ]
    assert finish(fetching.obtain("emg/3")).read_bytes() == b"mine"
    for _ in range(2):
        assert finish(fetching.obtain("emg/2")) == cache_dir / "data" / "emg" / "2"
    assert publisher.asked == ["/good/emg/2"]
    put(cache_dir / "data" / "emg" / "2", b"damaged")
    assert finish(fetching.obtain("emg/2")).read_bytes() == CONTENT


def test_neither_a_run_nor_prepare_fetches_a_set_that_must_be_asked_for(declare, publisher):
    paths = preparing.offered_data(catalog.paper("dft"))
    declare("sums", "good", paths=paths)
    assert finish(preparing.fetch_automatic_data(catalog.paper("dft"))) == []
    with pytest.raises(UnavailableError, match=r"0\.9 MB.*CC0.*`paperplay data dft`"):
        finish(fetching.obtain(paths[0]))
    assert publisher.asked == []


def test_prepare_gives_up_on_a_set_at_its_first_failure(declare, publisher):
    paths = preparing.offered_data(catalog.paper("emg"))
    declare("people", "gone", paths=paths[:-1], automatic=True, separate=True)
    declare("another", "good", paths=paths[-1:], automatic=True)
    (failure,) = finish(preparing.fetch_automatic_data(catalog.paper("emg")))
    assert failure.startswith("people could not be fetched")
    assert len(paths) > 2
    assert publisher.asked == [f"/gone/{paths[0]}", f"/good/{paths[-1]}"]


def test_fetching_for_a_run_goes_on_after_a_failure_and_changes_the_fingerprint(declare):
    paths = [path for way in ("gone", "good") for path in declare(way, way).files]
    assert datasets.fingerprint(paths[1]) == []
    with pytest.raises(UnavailableError, match="gone could not be fetched"):
        finish(fetching.fetch_missing(paths))
    assert [data_set.name for data_set in datasets.missing(paths)] == ["gone"]
    assert datasets.fingerprint(paths[1])


def test_a_read_only_hub_cache_gives_way_to_our_own(monkeypatch, tmp_path, cache_dir):
    def from_the_hub(repository, name, cache_dir=None, **_):
        if cache_dir is None:
            raise OSError(errno.EROFS, "Read-only file system")
        return cache_dir / name

    monkeypatch.setattr("huggingface_hub.hf_hub_download", from_the_hub)
    file = manifest.UpstreamFile(url="https://huggingface.co/datasets/a/b/resolve/1f/c", size=1)
    assert finish(downloading.download(file, tmp_path / "c", "")) == cache_dir / "models" / "c"
