"""mfcgpe monitor"""

import argparse
from pathlib import Path
from typing import Any

from mfcgpe_dist.cli.destinations import check_outputs
from mfcgpe_dist.cli.options import add_reading_options, positive_integer, read_options
from mfcgpe_dist.cli.output import complain, note, print_json, print_table, progress
from mfcgpe_dist.cli.verdicts import FAULT_STATUS, given_columns
from mfcgpe_dist.files import PAGE, table_kind, write_atomically
from mfcgpe_dist.monitoring.history import History, Result
from mfcgpe_dist.recordings.sources import find_sources
from mfcgpe_dist.settings import Execution
from mfcgpe_dist.spreadsheet import csv_bytes
from mfcgpe_dist.workflows.monitor import DEFAULT_BASELINE, Fleet, monitor_sources

HISTORY = table_kind("a table from `mfcgpe monitor`", "path", "score", "alarm")
_COLUMNS = ("machine", "path", "time", "status", "score", "alarm", "label", "change", "events")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="a subfolder for each machine, or a manifest")
    add(
        "--baseline",
        type=positive_integer,
        default=DEFAULT_BASELINE,
        metavar="N",
        help="the first recordings of a machine that show its usual state; default %(default)s",
    )
    add(
        "--restart",
        type=_restart,
        action="append",
        default=[],
        metavar="MACHINE=TIME",
        help="learn a new baseline from then on, as after a repair; may be repeated",
    )
    add("--model", type=Path, metavar="MODEL", help="names the faults that it was trained on")
    add("--out", type=Path, metavar="FILE.csv", help="also write a row for each recording")
    add("--report", type=Path, metavar="FILE.html", help="also write a page")
    add("--fail-on-fault", action="store_true", help=f"exit with {FAULT_STATUS} if an alarm stands")
    cache = parser.add_mutually_exclusive_group().add_argument
    cache("--cache", type=Path, metavar="DIR", help="for measurements; default the user's cache")
    cache("--no-cache", action="store_true", help="read every file, and keep nothing")
    add_reading_options(parser)
    add = parser.add_argument_group("where it runs", "None of these changes a result.").add_argument
    add("--backend", choices=["auto", "local", "ray"], default="auto", help="auto: on the cores")
    add("--address", help="of a Ray cluster")
    add("--workers", type=positive_integer, metavar="N", help="on Ray; default one a core")


def _restart(text: str) -> tuple[str, str]:
    machine, _, time = text.rpartition("=")
    if not (machine and time):
        raise argparse.ArgumentTypeError(f"must be like pump-7=2025-03-04, not {text!r}")
    return machine, time


def run(args: argparse.Namespace) -> int:
    check_outputs([(args.out, HISTORY), (args.report, PAGE)], [args.data, args.model])
    with progress("Measuring") as tick:
        fleet = monitor_sources(
            args.data,
            find_sources(args.data, read_options(args)),
            args.baseline,
            model=args.model,
            restarts=args.restart,
            cache=args.cache or not args.no_cache,
            execution=Execution(args.backend, args.address, args.workers),
            tick=tick,
        )
    if args.out and fleet.machines:
        write_atomically(args.out, _history_csv(fleet))
    if args.report and fleet.machines:
        from mfcgpe_dist.report.fleet_page import fleet_page

        write_atomically(args.report, fleet_page(fleet, args.data.resolve().name))
    note(fleet.notes)
    for failure in fleet.failed:
        complain(failure.reason)
    if args.json:
        print_json(fleet_document(fleet))
    elif fleet.machines:
        print_fleet(fleet)
    if args.fail_on_fault and any(each.fault or each.baseline_fault for each in fleet.machines):
        return FAULT_STATUS
    return 2 if fleet.failed else 0


def fleet_document(fleet: Fleet) -> dict[str, Any]:
    return {
        "baseline": fleet.baseline,
        "machines": [
            {
                "machine": history.machine,
                "status": history.status,
                "since": _moment(history.since),
                "fault": history.fault,
                "alarm_since": _moment(history.alarm_since),
                "baseline_fault": history.baseline_fault,
                "recordings": list(map(_result_document, history.recordings)),
            }
            for history in fleet.machines
        ],
        "failed": [{"path": str(each.source.path), "reason": each.reason} for each in fleet.failed],
        "reused": fleet.reused,
        "notes": fleet.notes,
    }


def print_fleet(fleet: Fleet) -> None:
    rows = [
        (
            history.machine,
            history.status,
            (_moment(history.since) or "").removesuffix("T00:00:00"),
            history.fault or "",
            "" if (score := history.recordings[-1].score) is None else f"{score:.2f}",
            "; ".join(_remarks(history)),
        )
        for history in fleet.by_urgency()
    ]
    print_table(["machine", "status", "since", "fault", "score", "remarks"], rows, right=(4,))


def _remarks(history: History) -> list[str]:
    last = history.recordings[-1]
    remarks = [last.change, *last.events.values()] if history.since else ["restarted"]
    if history.status == "stopped" and history.alarm_since:
        remarks.insert(0, f"in alarm from {_moment(history.alarm_since)}")
    if history.concern == "rising":
        remarks.insert(0, "over the limit once")
    if history.baseline_fault:
        remarks.insert(0, f"its baseline already shows a fault: {history.baseline_fault}")
    return list(filter(None, remarks))


def _moment(result: Result | None) -> str | None:
    return result and (result.time.isoformat() if result.time else result.path)  # type: ignore


def _result_document(result: Result) -> dict[str, Any]:
    return {
        "path": result.path,
        "time": result.time and result.time.isoformat(),
        "rpm": result.rpm,
        "status": result.status,
        "score": result.score,
        "alarm": result.alarm,
        "label": result.label,
        "change": result.change,
        "events": result.events,
    }


def _history_csv(fleet: Fleet) -> bytes:
    rows = []
    for history in fleet.machines:
        for result in history.recordings:
            own = {"machine": history.machine, "events": "; ".join(result.events.values())}
            rows.append((result.source, _result_document(result) | own))
    for each in fleet.failed:
        own = {"path": str(each.source.path), "status": "failed", "events": each.reason}
        rows.append((each.source, {"machine": each.source.machine or ""} | own))
    kept = given_columns((source for source, _ in rows), _COLUMNS, ("machine", "path", "time"))
    return csv_bytes(
        [*_COLUMNS, *kept.values()],
        ([*map(own.get, _COLUMNS), *map(source.columns.get, kept)] for source, own in rows),
    )
