"""mfcgpe export"""

import argparse
from pathlib import Path

from mfcgpe_dist.cli.destinations import check_outputs
from mfcgpe_dist.cli.output import print_json, say
from mfcgpe_dist.data.windowing import WindowSettings
from mfcgpe_dist.export.exporting import FORMATS, export_model
from mfcgpe_dist.files import EXPORTS, write_atomically
from mfcgpe_dist.model.file import read_model

_NEXT_STEPS = {
    "python": "It needs numpy alone: import it, and call predict.",
    "c": "It is C99 and needs libm alone. Its first comment says how to call it.",
    "latex": "It is a whole document for pdflatex or lualatex.",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument(
        "--to", required=True, choices=FORMATS, help="a Python or C predictor, or the formulas"
    )
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="the file to write")


def run(args: argparse.Namespace) -> int:
    model = read_model(args.model)
    check_outputs([(args.out, EXPORTS[args.to])], [args.model])
    content = export_model(model, args.to).encode()
    write_atomically(args.out, content)
    frame = model.frame
    if args.json:
        print_json(
            {
                "path": str(args.out),
                "format": args.to,
                "bytes": len(content),
                "fingerprint": model.fingerprint,
                "preset": model.settings.preset,
                "labels": model.labels,
                "fs": frame and frame.fs,
                "window": frame and frame.window,
                "unit": frame and frame.unit,
                "channels": frame and frame.channels,
            }
        )
        return 0
    say(f"Wrote {args.out} ({len(content):,} bytes). {_NEXT_STEPS[args.to]}")
    if frame and args.to != "latex":
        say(f"It takes windows of {frame.window:,} samples at {frame.fs:g} Hz, {_units(frame)}.")
    return 0


def _units(frame: WindowSettings) -> str:
    units = [unit or "the unit of the training recordings" for unit in frame.channels.values()]
    listed = units[0] if len(set(units)) == 1 else ", ".join(units)
    if len(units) == 1:
        return f"in {listed}"
    return f"of the channels {', '.join(frame.channels)} in this order, in {listed}"
