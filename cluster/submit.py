"""Run `mfcgpe fit` or `mfcgpe evaluate` on a Ray cluster, and bring the result back.

    python cluster/submit.py fit DATA --out model.json --address http://127.0.0.1:8265

The recordings are read here. Only their features and this package's code go to the cluster.
"""

import argparse
import os
import pickle
import shutil
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from job import RESULT_MARK, read_result
from ray.exceptions import AuthenticationError
from ray.job_submission import JobStatus, JobSubmissionClient

import mfcgpe_dist
from mfcgpe_dist.cli import training_options as options
from mfcgpe_dist.cli.destinations import check_outputs
from mfcgpe_dist.cli.output import complain, note, print_json, printable
from mfcgpe_dist.distributed.context import exit_on_sigterm
from mfcgpe_dist.errors import ClusterError, InputError
from mfcgpe_dist.evaluation.study import design_study
from mfcgpe_dist.files import MODEL, write_atomically
from mfcgpe_dist.settings import Execution
from mfcgpe_dist.workflows.preparation import training_examples

DEFAULT_ADDRESS = "http://127.0.0.1:8265"
PATIENCE_SECONDS = 120  # for a cluster that stops answering while the job runs


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    epilog = f"--address is the cluster's dashboard; default {DEFAULT_ADDRESS}."
    fit, evaluate = (commands.add_parser(name, epilog=epilog) for name in ("fit", "evaluate"))
    fit.add_argument("--out", type=Path, required=True, metavar="MODEL", help="on this machine")
    options.add_protocol_options(evaluate)
    for command in (fit, evaluate):
        command.add_argument("--json", action="store_true", help="the output is JSON either way")
        options.add_data_options(command)
        options.add_search_options(command)
        options.add_execution_options(command)
    return parser.parse_args(arguments)


def prepare(args: argparse.Namespace) -> tuple[Any, ...]:
    """All that job.py needs."""
    plan, settings = options.data_plan(args), options.settings(args)
    if args.checkpoint and not args.checkpoint.is_absolute():
        raise InputError(
            f"{args.checkpoint}: a job's own folder is thrown away. Give the checkpoint an "
            "absolute path, which will be on the head node."
        )
    backend = "local" if args.backend == "local" else "ray"
    execution = Execution(backend, None, args.workers, args.scoring, args.checkpoint)
    if args.command == "evaluate":
        data = design_study(plan, options.protocol(args), settings)
        note(data.notes)
        return args.command, data, settings, execution
    check_outputs([(args.out, MODEL)])
    examples, notes = training_examples(plan, settings)
    note(notes)
    return args.command, examples, settings, execution


def connect(address: str) -> JobSubmissionClient:
    if not address.startswith(("http://", "https://")):
        raise InputError(f"{address!r} is not a dashboard's address, such as {DEFAULT_ADDRESS}.")
    os.environ["RAY_API_SERVER_ADDRESS"] = address  # or Ray would prefer RAY_ADDRESS
    try:
        return JobSubmissionClient(address)
    except AuthenticationError as error:
        raise ClusterError(
            f"The cluster at {address} did not accept a token. Set RAY_AUTH_TOKEN to the one in "
            "its head node's ~/.ray/auth_token."
        ) from error
    except (OSError, RuntimeError) as error:
        raise ClusterError(
            f"No Ray dashboard answers at {address} ({error}). Forward its port to this machine."
        ) from error


def submit(client: JobSubmissionClient, job: tuple[Any, ...]) -> str:
    with TemporaryDirectory() as name:
        # The code goes apart from the data, so nodes keep its compiled kernels from job to job.
        # Both are copied out of any repository, whose ignore rules Ray would silently apply.
        code, work = Path(name, "mfcgpe_dist"), Path(name, "work")
        package = Path(mfcgpe_dist.__file__).parent
        shutil.copytree(package, code, ignore=shutil.ignore_patterns("__pycache__"))
        work.mkdir()
        shutil.copy(Path(__file__).with_name("job.py"), work)
        (work / "job.pickle").write_bytes(pickle.dumps(job))
        environment = {"working_dir": str(work), "py_modules": [str(code)]}
        try:
            return client.submit_job(entrypoint="python job.py job.pickle", runtime_env=environment)
        except (OSError, RuntimeError) as error:
            raise ClusterError(f"The cluster did not take the job: {error}") from error


def follow(client: JobSubmissionClient, job_id: str) -> str:
    """Show the job's log as it grows. Return all of it once the job has succeeded."""
    shown, last_answer = 0, time.monotonic()
    while True:
        try:
            info = client.get_job_info(job_id)
            log = "" if info.status == JobStatus.PENDING else client.get_job_logs(job_id)
        except (OSError, RuntimeError) as error:
            if time.monotonic() - last_answer > PATIENCE_SECONDS:
                raise ClusterError(f"Lost touch with the job {job_id}: {error}") from error
        else:
            lines, last_answer = log.split("\n")[:-1], time.monotonic()
            for line in lines[shown:]:
                if not line.startswith(RESULT_MARK):
                    print(printable(line), file=sys.stderr)
            shown = max(shown, len(lines))
            if info.status == JobStatus.SUCCEEDED:
                return log
            if info.status.is_terminal():
                kind = InputError if info.driver_exit_code == 2 else ClusterError
                reason = (info.message or "see its log").splitlines()[0]
                raise kind(f"The job {job_id} ended as {info.status} ({reason}).")
        time.sleep(1)


def run(args: argparse.Namespace) -> None:
    job = prepare(args)
    client = connect(args.address or os.environ.get("RAY_API_SERVER_ADDRESS", DEFAULT_ADDRESS))
    job_id = submit(client, job)
    note([f"Submitted {job_id}."])
    try:
        with exit_on_sigterm():
            document, model = read_result(follow(client, job_id))
    except (KeyboardInterrupt, SystemExit):
        client.stop_job(job_id)
        raise
    if args.command == "fit":
        write_atomically(args.out, model)
        document = {"model": str(args.out), **document}
    print_json(document)


def main() -> int:
    try:
        run(parse(sys.argv[1:]))
    except (InputError, ClusterError) as error:
        complain(str(error))
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        complain("interrupted; the job is stopped")
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
