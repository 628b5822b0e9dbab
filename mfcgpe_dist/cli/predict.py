"""mfcgpe predict"""

import argparse
from dataclasses import asdict
from pathlib import Path
from typing import Any

from mfcgpe_dist.cli.destinations import check_outputs
from mfcgpe_dist.cli.options import (
    DATA_HELP,
    add_reading_options,
    read_options,
)
from mfcgpe_dist.cli.output import complain, note, percent, print_json, print_table, progress
from mfcgpe_dist.files import VERDICTS, write_atomically
from mfcgpe_dist.model.file import read_model
from mfcgpe_dist.recordings.sources import find_sources
from mfcgpe_dist.spreadsheet import csv_bytes
from mfcgpe_dist.workflows.predict import Diagnoses, Diagnosis, predict


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("data", type=Path, metavar="DATA", help=DATA_HELP)
    parser.add_argument(
        "--out", "--csv", type=Path, metavar="FILE.csv", help="also write the verdicts as CSV"
    )
    add_reading_options(parser)


def run(args: argparse.Namespace) -> int:
    model = read_model(args.model)
    sources = find_sources(args.data, read_options(args))
    check_outputs([(args.out, VERDICTS)], [args.data, args.model])
    with progress("Diagnosing") as tick:
        found = predict(model, sources, tick)
    note(found.notes)
    if args.json:
        print_json(diagnoses_document(found))
    elif found.recordings:
        print_verdicts(found.recordings)
    for failure in found.failed:
        complain(failure.reason)
    if args.out and found.recordings:
        write_atomically(args.out, _verdicts_csv(found))
    return 2 if found.failed else 0


def diagnoses_document(found: Diagnoses) -> dict[str, Any]:
    return {
        "recordings": [
            {"path": str(each.source.path), **asdict(each.verdict), "windows": each.windows}
            for each in found.recordings
        ],
        "failed": [{"path": str(each.source.path), "reason": each.reason} for each in found.failed],
        "notes": found.notes,
    }


def trust(reason: str | None) -> str:
    return f"UNFAMILIAR: {reason}" if reason else "familiar"


def print_verdicts(recordings: list[Diagnosis], relative_to: Path | None = None) -> None:
    rows = []
    for each in recordings:
        verdict, path = each.verdict, each.source.path
        loudest = sorted(verdict.views, key=lambda view: -view.share)
        rows.append(
            (
                path.relative_to(relative_to) if relative_to else path,
                verdict.label,
                percent(verdict.confidence, 0),
                f"{each.windows.count(verdict.label)}/{len(each.windows)}",
                trust(verdict.reason),
                ", ".join(f"{v.name} {percent(v.share, 0)}" for v in loudest if v.share >= 0.05),
            )
        )
    headers = ["recording", "verdict", "confidence", "windows", "trust", "share of the vote"]
    print_table(headers, rows, right=(2, 3))


def _verdicts_csv(found: Diagnoses) -> bytes:
    headers = ["path", "label", "confidence", "unfamiliar", "reason", "start", "stop", "channel"]
    outcomes: list[tuple[Any, tuple]] = [
        (each.source, (v.label, round(v.confidence, 4), v.unfamiliar, v.reason))
        for each in found.recordings
        for v in [each.verdict]
    ]
    outcomes += [(each.source, (None, None, None, each.reason)) for each in found.failed]
    rows = [(str(s.path), *cells, s.start, s.stop, s.options.channel) for s, cells in outcomes]
    return csv_bytes(headers, rows)
