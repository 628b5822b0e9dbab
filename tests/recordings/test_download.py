import hashlib
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from scipy.io import savemat

from mfcgpe_dist.recordings import cwru, fetching
from mfcgpe_dist.recordings.recording import ReadOptions
from mfcgpe_dist.recordings.sources import find_sources


@pytest.fixture
def download(tmp_path, command, monkeypatch):
    """Runs the command against a loopback server of the given folder."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    monkeypatch.setattr(fetching, "_PAUSES", (0, 0))

    def download(served, kind=SimpleHTTPRequestHandler):
        handler = partial(kind, directory=served)
        with HTTPServer(("127.0.0.1", 0), handler) as server:
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
            mirror = f"http://127.0.0.1:{server.server_port}"
            try:
                return command("download", "cwru", tmp_path / "got", "--mirror", mirror)
            finally:
                server.shutdown()

    return download


@pytest.fixture
def published(signal, tmp_path, monkeypatch):
    (path := tmp_path / "site/105.mat").parent.mkdir()
    savemat(path, {"X105_DE_time": signal, "X105_FE_time": -signal})
    record = cwru.RECORDS[0]._replace(sha256=hashlib.sha256(path.read_bytes()).hexdigest())
    monkeypatch.setattr(cwru, "RECORDS", (record,))
    return path


def test_the_papers_recordings_and_manifest(shared, tmp_path, download):
    def described(manifest):
        sources = find_sources(manifest, ReadOptions())
        return [replace(source, path=source.path.read_bytes(), columns={}) for source in sources]

    assert download(shared / "data/cwru")[0] == 0
    assert described(tmp_path / "got/manifest.csv") == described(
        shared / "tasks/cwru-paper.train.csv"
    )


def test_finished_files_are_not_fetched_again(published, download, command):
    status, document, _ = download(published.parent)
    assert status == command("inspect", document["manifest"])[0] == 0
    published.unlink()
    assert download(published.parent)[0] == 0


@pytest.mark.parametrize("server", ["resumes", "states no length", "starts again"])
def test_cut_replies_are_tried_again(server, published, tmp_path, download):
    content, starts = published.read_bytes(), []

    class Cutting(SimpleHTTPRequestHandler):
        def do_GET(self):
            start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * (server != "starts again")
            starts.append(start)
            self.send_response(503 if len(starts) == 1 else 206 if start else 200)
            if server != "states no length":
                self.send_header("Content-Length", len(content) - start)
            self.end_headers()
            whole = server == "starts again" and len(starts) > 3
            self.wfile.write(content[start : None if whole else start + 5_000])

    assert download(published.parent, Cutting)[0] == 0
    assert (tmp_path / "got/105.mat").read_bytes() == content
    assert len(starts) > 3


def test_a_wrong_or_missing_file_leaves_nothing(published, tmp_path, download):
    published.write_bytes(b"something else")
    assert "wrong SHA-256" in download(published.parent)[2]
    published.unlink()
    assert "could not be fetched" in download(published.parent)[2]
    assert not list((tmp_path / "got").iterdir())


@pytest.mark.parametrize("name", ["105.mat", "manifest.csv"])
def test_the_users_files_are_not_replaced(name, published, save, download):
    own = save("mine", f"got/{name}")
    assert download(published.parent)[0] == 2
    assert own.read_text() == "mine"
