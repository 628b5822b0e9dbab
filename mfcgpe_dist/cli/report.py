"""mfcgpe report"""

import argparse
from pathlib import Path

from mfcgpe_dist.cli.destinations import check_outputs
from mfcgpe_dist.cli.options import DATA_HELP, add_reading_options, read_options
from mfcgpe_dist.cli.output import complain, note, print_json, progress, say
from mfcgpe_dist.cli.predict import diagnoses_document
from mfcgpe_dist.files import PAGE, write_atomically
from mfcgpe_dist.model.file import read_model
from mfcgpe_dist.recordings.sources import find_sources
from mfcgpe_dist.report.model_page import diagnose_for_page, model_page
from mfcgpe_dist.workflows.predict import Diagnoses


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("data", type=Path, nargs="?", metavar="DATA", help=DATA_HELP)
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FILE.html", help="the page to write"
    )
    add_reading_options(parser)


def run(args: argparse.Namespace) -> int:
    model, options = read_model(args.model), read_options(args)
    check_outputs([(args.out, PAGE)])
    subject, found = f"Model {args.model.name}", Diagnoses([], [])
    if args.data:
        subject += f", on {args.data.resolve().name}"
        with progress("Diagnosing") as tick:
            found = diagnose_for_page(model, find_sources(args.data, options), tick)
    note(found.notes)
    for failure in found.failed:
        complain(failure.reason)
    written = bool(found.recordings or not args.data)
    if written:
        write_atomically(args.out, model_page(model, found if args.data else None, subject))
    if args.json:
        print_json({"report": str(args.out) if written else None} | diagnoses_document(found))
    elif written:
        say(f"Wrote {args.out}.")
    return 2 if found.failed else 0
