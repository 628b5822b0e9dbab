"""What submit.py runs on the head node.

The Jobs API brings back nothing but the log, so the result travels as one line of it.
"""

import base64
import json
import pickle
import sys
import time
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mfcgpe_dist.cli.evaluate import evaluation_document
from mfcgpe_dist.cli.fit import fit_document
from mfcgpe_dist.cli.output import announcing_compilation, complain
from mfcgpe_dist.errors import ClusterError, InputError
from mfcgpe_dist.evaluation.evaluation import evaluate
from mfcgpe_dist.model.file import save_model
from mfcgpe_dist.recordings.each_file import Tick
from mfcgpe_dist.settings import Execution, SearchSettings
from mfcgpe_dist.workflows.fit import fit

RESULT_MARK = "mfcgpe-result:"
REPORT_SECONDS = 2.0


def result_line(document: dict[str, Any], model: str) -> str:
    packed = zlib.compress(json.dumps([document, model]).encode())
    return f"{RESULT_MARK}{base64.b64encode(packed).decode()}"


def read_result(log: str) -> tuple[dict[str, Any], str]:
    try:
        line = log.rpartition(RESULT_MARK)[2].partition("\n")[0]
        document, model = json.loads(zlib.decompress(base64.b64decode(line)))
    except (ValueError, zlib.error) as error:
        raise ClusterError("The job's log holds no whole result. Submit it again.") from error
    return document, model


def reporter(unit: str) -> Tick:
    due = 0.0

    def report(done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due or done == total:
            print(f"{unit} {done} of {total}", flush=True)
            due = time.monotonic() + REPORT_SECONDS

    return report


def run(command: str, data: Any, settings: SearchSettings, execution: Execution) -> str:
    if command == "evaluate":
        evaluation = evaluate(data, settings, execution, reporter("run"))
        return result_line(evaluation_document(data, evaluation), "")
    report = reporter("generation")
    fitted = fit(data, settings, execution, lambda now: report(now.generation, now.generations))
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        save_model(fitted.model, path)
        return result_line(fit_document(fitted), path.read_text("utf-8"))


if __name__ == "__main__":
    try:
        with announcing_compilation():
            print(run(*pickle.loads(Path(sys.argv[1]).read_bytes())), flush=True)
    except (InputError, ClusterError) as error:
        complain(str(error))
        sys.exit(2 if isinstance(error, InputError) else 1)
