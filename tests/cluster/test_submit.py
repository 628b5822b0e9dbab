"""What `submit` sends, and how it ends, seen from a stand-in for the dashboard on loopback."""

import io
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from mfcgpe_dist.cli.main import main
from mfcgpe_dist.distributed import jobs


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        server = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server.requests.append((self.command, self.path, body))
        if server.stalls_at and server.stalls_at in f"{self.command} {self.path}":
            server.released.wait()
            return
        self.send_response(404 if (self.command, self.path[:6]) == ("GET", "/api/p") else 200)
        self.end_headers()
        self.wfile.write(
            json.dumps(server.version if "version" in self.path else server.job).encode()
        )

    do_GET = do_PUT = do_POST = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def dashboard(monkeypatch):
    monkeypatch.setenv("MFCGPE_WAIT_SECONDS", "0.5")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.stalls_at, server.released = [], None, threading.Event()
        server.version = {"ray_version": "2.61.0"}
        server.job = {"status": "FAILED", "message": "out of memory"}
        monkeypatch.setenv("RAY_API_SERVER_ADDRESS", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.released.set()
        server.shutdown()


@pytest.fixture
def submit(rig, tmp_path, capsys):
    def run(command, *options):
        out = ["--out", tmp_path / "model.json"] * (command == "fit")
        status = main(["submit", command, *map(str, [rig, "--shots", 3, *out, *options])])
        return status, capsys.readouterr().err

    return run


def shipped_data(dashboard):
    *_, data = (body for method, _, body in dashboard.requests if method == "PUT")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return b"".join(map(archive.read, archive.namelist()))


def holds_samples(data, rig):
    """Whether any run of four samples of any recording is in the data."""
    signals = [np.load(file) for file in rig.parent.rglob("*.npy")]
    return any(
        signal[start : start + 4].astype(kind).tobytes() in data
        for signal in signals
        for start in range(0, len(signal) - 4, 4000)
        for kind in (np.float32, np.float64)
    )


@pytest.mark.parametrize(
    ("command", "raw"),
    [
        ("fit", False),
        ("evaluate", False),
        ("compare --methods robust,paper", False),
        ("compare", True),
    ],
)
def test_samples_are_shipped_only_for_methods_that_read_raw_windows(
    dashboard, submit, rig, command, raw
):
    status, said = submit(*command.split())
    assert (status, "out of memory" in said) == (1, True)
    assert holds_samples(shipped_data(dashboard), rig) is raw


@pytest.mark.parametrize("stage", ["version", "PUT", "POST", "GET /api/jobs/"])
def test_a_stalled_tunnel_times_out(dashboard, submit, tmp_path, stage):
    dashboard.stalls_at = stage
    status, said = submit("fit")
    assert (status, "timed out after 0.5 s" in said) == (1, True)
    assert ("may still be running" in said) is (stage == "GET /api/jobs/")
    assert list(tmp_path.iterdir()) == []


def test_ctrl_c_stops_the_job(dashboard, submit, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    dashboard.job = {"status": "RUNNING"}
    monkeypatch.setattr(jobs, "sleep", interrupt)
    assert submit("fit")[0] == 130
    order, stop = ((path, body) for method, path, body in dashboard.requests if method == "POST")
    assert stop[0] == f"/api/jobs/{json.loads(order[1])['submission_id']}/stop"


@pytest.mark.parametrize("answer", [["something else"], {"version": 1}])
def test_a_server_that_is_no_dashboard_is_sent_nothing(dashboard, submit, answer):
    dashboard.version = answer
    status, said = submit("fit")
    assert (status, "Ray dashboard" in said, len(dashboard.requests)) == (1, True, 1)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--checkpoint", "here"], "absolute path"),
        (["--address", "127.0.0.1:6379"], "not a dashboard's address"),
        ([], "a Ray job may have"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_sent(
    dashboard, submit, monkeypatch, options, named
):
    monkeypatch.setattr(jobs, "MAX_UPLOAD_BYTES", 1000)
    status, said = submit("fit", *options)
    assert (status, named in said, dashboard.requests) == (2, True, [])
