"""mfcgpe submit: a training command reads and writes here, and does its work on a cluster."""

import argparse
import os
import sys
import time
from functools import partial
from importlib import import_module
from typing import Any

from mfcgpe_dist.cli import training_options as options
from mfcgpe_dist.cli.output import announcing_compilation, printable
from mfcgpe_dist.distributed.jobs import Dashboard
from mfcgpe_dist.errors import InputError
from mfcgpe_dist.settings import Execution

DEFAULT_ADDRESS = "http://127.0.0.1:8265"
_UNITS = {"fit": "generation", "evaluate": "run", "compare": "step"}  # of each command's progress
_REPORT_SECONDS = 2.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(dest="submitted", metavar="COMMAND", required=True)
    for name in _UNITS:
        summary = f"as `mfcgpe {name}`"
        command = commands.add_parser(name, help=summary, conflict_handler="resolve")
        import_module(f"mfcgpe_dist.cli.{name}").add_arguments(command)
        add = command.add_argument
        add("--address", help=f"of the cluster's dashboard; default {DEFAULT_ADDRESS}")
        add(
            "--json", action="store_true", default=argparse.SUPPRESS, help="print one JSON document"
        )


def run(args: argparse.Namespace) -> int:
    if args.checkpoint and not args.checkpoint.is_absolute():
        raise InputError(
            f"{args.checkpoint}: a job's own folder is thrown away. Give the checkpoint an "
            "absolute path, which will be on the head node."
        )
    dashboard = Dashboard(args.address or os.environ.get("RAY_API_SERVER_ADDRESS", DEFAULT_ADDRESS))
    backend = "local" if args.backend == "local" else "ray"
    execution = Execution(backend, None, args.workers, args.scoring, args.checkpoint)
    args.launcher = partial(_launch_on, dashboard, execution, _UNITS[args.submitted])
    return import_module(f"mfcgpe_dist.cli.{args.submitted}").run(args)


def _launch_on(
    dashboard: Dashboard, execution: Execution, unit: str, _: str, work: options.Work
) -> Any:
    call = partial(_work_on_head, work, execution, unit)
    return dashboard.run(call, lambda line: print(printable(line), file=sys.stderr))


def _work_on_head(work: options.Work, execution: Execution, unit: str) -> Any:
    due = 0.0

    def report(done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due or done == total:
            print(f"{unit} {done} of {total}", flush=True)
            due = time.monotonic() + _REPORT_SECONDS

    with announcing_compilation():
        return work(execution, report)
