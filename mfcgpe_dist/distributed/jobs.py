"""Running one call as a Ray job, with this package's code.

This speaks to the Jobs REST API itself. Ray's client has no time-outs, so a stalled tunnel would
hang it, and one older than the cluster's cannot send a token.
"""

import hashlib
import io
import os
import pickle
import secrets
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from time import monotonic, sleep
from typing import Any, TypeVar
from urllib.parse import urlsplit

import requests

from mfcgpe_dist.distributed import job_driver
from mfcgpe_dist.distributed.context import WAIT_VARIABLE, exit_on_sigterm, wait_seconds
from mfcgpe_dist.distributed.payload import PACKAGE, package_files
from mfcgpe_dist.errors import ClusterError, InputError

Result = TypeVar("Result")

MAX_UPLOAD_BYTES = 100 * 2**20  # what a dashboard accepts
_SILENCE_SECONDS = 30.0
_POLL_SECONDS = 1.0


class _NoAnswer(ClusterError):
    pass


class Dashboard:
    def __init__(self, address: str) -> None:
        try:
            parts = urlsplit(address)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise InputError(f"{address!r} is not a dashboard's address, such as http://HOST:8265.")
        self._address, self._token = address.rstrip("/"), _token()
        # A proxy cannot reach the end of a tunnel, and must not see the token.
        self._direct = parts.hostname in ("127.0.0.1", "::1", "localhost")
        self._wait = wait_seconds()

    def run(self, call: Callable[[], Result], show: Callable[[str], None]) -> Result:
        """Run `call` on the head node, and `show` each line of its log. Ctrl-C stops the job."""
        data = _zipped({job_driver.CALL_FILE: pickle.dumps(call, protocol=5)})
        if len(data) > MAX_UPLOAD_BYTES:
            raise InputError(
                f"The job's data take {len(data) >> 20} MiB, and a Ray job may have "
                f"{MAX_UPLOAD_BYTES >> 20}. Use fewer recordings, or copy them to the head node "
                "and run the command there with --address auto."
            )
        if "ray_version" not in self._ask("GET", "version"):
            raise ClusterError(f"{self._address} is not a Ray dashboard. Check the address.")
        code = {
            f"{PACKAGE.name}/{f.as_posix()}": (PACKAGE / f).read_bytes() for f in package_files()
        }
        # The code goes apart from the data, so nodes keep its compiled kernels from job to job.
        environment = {
            "py_modules": [self._upload(_zipped(code))],
            "working_dir": self._upload(data),
            "env_vars": {name: os.environ[name] for name in os.environ.keys() & {WAIT_VARIABLE}},
        }
        job, mark = f"mfcgpe-{secrets.token_hex(6)}", secrets.token_hex(8)
        entrypoint = f"python -m {job_driver.__name__} {mark}"
        order = {"submission_id": job, "entrypoint": entrypoint, "runtime_env": environment}
        try:
            with exit_on_sigterm():
                self._ask("POST", "jobs/", json=order)
                show(f"Submitted {job}.")
                return self._follow(job, mark, show)
        except (KeyboardInterrupt, SystemExit):
            with suppress(ClusterError):
                self._ask("POST", f"jobs/{job}/stop")
            raise

    def _upload(self, package: bytes) -> str:
        name = f"_ray_pkg_{hashlib.sha256(package).hexdigest()[:16]}.zip"
        if self._request("GET", f"packages/gcs/{name}").status_code != 200:
            # As a file it goes in blocks, so a slow line is not taken for a stalled one.
            self._ask("PUT", f"packages/gcs/{name}", data=io.BytesIO(package))
        return f"gcs://{name}"

    def _follow(self, job: str, mark: str, show: Callable[[str], None]) -> Any:
        shown, last_answer = 0, monotonic()
        while True:
            try:
                info = self._ask("GET", f"jobs/{job}")
                started = info["status"] != "PENDING" and info.get("driver_agent_http_address")
                log = self._ask("GET", f"jobs/{job}/logs")["logs"] if started else ""
            except _NoAnswer as error:
                if monotonic() - last_answer > 2 * self._wait:
                    raise ClusterError(
                        f"Lost touch with the job {job}, which may still be running. {error}"
                    ) from error
            else:
                lines, last_answer = log.split("\n")[:-1], monotonic()
                for line in lines[shown:]:
                    if line and mark not in line:
                        show(line)
                shown = max(shown, len(lines))
                if info["status"] not in ("PENDING", "RUNNING"):
                    return _outcome(job, info, lines, mark)
            sleep(_POLL_SECONDS)

    def _ask(self, method: str, path: str, **content: Any) -> dict[str, Any]:
        response = self._request(method, path, **content)
        with suppress(ValueError):
            answer = response.json() if response.content else {}
            if response.ok and isinstance(answer, dict):
                return answer
        words = response.text.strip().rpartition("\n")[2][:200]
        raise _NoAnswer(
            f"{self._address} does not answer as a working Ray dashboard does "
            f"({response.status_code}: {words}). Check the address, and the head node."
        )

    def _request(self, method: str, path: str, **content: Any) -> requests.Response:
        headers = {"Authorization": f"Bearer {self._token}"} if self._token else {}
        seconds = min(self._wait, _SILENCE_SECONDS)
        try:
            with requests.Session() as session:
                session.trust_env = not self._direct
                url = f"{self._address}/api/{path}"
                response = session.request(method, url, headers=headers, timeout=seconds, **content)
        except OSError as error:
            stalled = isinstance(error, requests.Timeout) or "timed out" in str(error)
            cause = f"timed out after {seconds:g} s" if stalled else "the connection failed"
            raise _NoAnswer(
                f"No Ray dashboard answers at {self._address} ({cause}). Check that the head "
                "node is up, and that its port is forwarded to this machine."
            ) from error
        if response.status_code in (401, 403):
            raise ClusterError(
                f"The cluster at {self._address} did not accept a token. Set RAY_AUTH_TOKEN to "
                "the one in its head node's ~/.ray/auth_token. For a cluster without one, set "
                "RAY_AUTH_MODE=disabled."
            )
        return response


def _outcome(job: str, info: dict[str, Any], log: list[str], mark: str) -> Any:
    for line in log:
        if line.startswith(mark):
            return job_driver.decode_outcome(line.removeprefix(mark))
    reason = (info.get("message") or "see its log").splitlines()[0]
    raise ClusterError(f"The job {job} ended as {info['status']}, with no result ({reason}).")


def _token() -> str:
    """From where Ray's own clients take it."""
    if os.environ.get("RAY_AUTH_MODE", "").lower() == "disabled":
        return ""
    token = os.environ.get("RAY_AUTH_TOKEN", "")
    with suppress(OSError):
        file = Path(os.environ.get("RAY_AUTH_TOKEN_PATH") or Path.home() / ".ray" / "auth_token")
        token = token or file.read_text("latin-1")
    token = token.strip()
    if not (token.isascii() and token.isprintable()):
        raise InputError("Ray's token is not one line of plain text. Set RAY_AUTH_TOKEN to it.")
    return token


def _zipped(files: dict[str, bytes]) -> bytes:
    """The same bytes for the same files, since a package is known by its hash."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)
    return buffer.getvalue()
