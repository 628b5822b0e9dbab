"""mfcgpe inspect"""

import argparse
from dataclasses import asdict
from pathlib import Path
from typing import Any

from mfcgpe_dist.cli.options import DATA_HELP, add_reading_options, add_window_options, read_options
from mfcgpe_dist.cli.output import complain, note, print_json, print_table, progress, say
from mfcgpe_dist.errors import InputError
from mfcgpe_dist.files import check_writable, write_atomically
from mfcgpe_dist.presets import DEFAULT_PRESET, PRESETS
from mfcgpe_dist.recordings.sources import find_sources
from mfcgpe_dist.workflows.inspect import Inspected, Inspection, inspect_sources, starter_manifest

_SKIPPED_SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help=DATA_HELP)
    add("--write-manifest", type=Path, metavar="FILE.csv", help="start a manifest to fill in")
    add("--preset", choices=list(PRESETS), default=DEFAULT_PRESET, help="sets the default window")
    add_reading_options(parser)
    add_window_options(parser)


def run(args: argparse.Namespace) -> int:
    if manifest := args.write_manifest:
        check_writable(manifest)
        if manifest.exists():
            raise InputError(
                f"{manifest}: exists, and may be filled in. Remove it or choose another name."
            )
    skipped: list[Path] = []
    sources = find_sources(args.data, read_options(args), skipped)
    with progress("Reading") as tick:
        found = inspect_sources(sources, args.preset, args.resample, args.window, tick)
    if args.json:
        print_json(_document(found, sorted(skipped)))
    else:
        _print_recordings(found.findings, args.data if args.data.is_dir() else args.data.parent)
        _print_summary(found, sorted(skipped))
    unusable = [finding for finding in found.findings if finding.summary is None]
    for finding in unusable:
        complain(finding.problems[0])
    if manifest:
        write_atomically(manifest, starter_manifest(found.findings, manifest.parent))
        note([f"Wrote {manifest}. Fill in what is empty, and give it as DATA."])
    return 2 if unusable else 0


def _document(found: Inspection, skipped: list[Path]) -> dict[str, Any]:
    return {
        "recordings": [
            {
                "path": str(each.source.path),
                "label": each.source.label,
                "usable": each.summary is not None,
                "machine": each.source.machine,
                "time": each.time and each.time.isoformat(),
                "rpm": each.rpm,
                "channel": each.channel,
                "channels": list(map(asdict, each.channels)),
                **{
                    key: getattr(each.summary, key, None)
                    for key in ("fs", "samples", "rms", "unit")
                },
                "windows": each.windows,
                "how_read": each.how_read,
                "problems": each.problems,
            }
            for each in found.findings
        ],
        "working_fs": found.frame and found.frame.fs,
        "window": found.frame and found.frame.window,
        "classes": [
            {"label": label, "recordings": recordings, "windows": windows}
            for label, recordings, windows in found.classes()
        ],
        "skipped": [str(path) for path in skipped],
    }


def _print_recordings(findings: list[Inspected], folder: Path) -> None:
    rows = [row for finding in findings for row in _rows(finding, folder)]
    headers = ["recording", "label", "machine", "time", "rpm", "channel"]
    headers += ["Hz", "samples", "rms", "windows", "read as"]
    shown = [name for name in headers if any(row.get(name) for row in rows)]
    numbers = [at for at, name in enumerate(shown) if name in ("rpm", *headers[6:10])]
    print_table(shown, [[row.get(name) or "" for name in shown] for row in rows], right=numbers)


def _rows(finding: Inspected, folder: Path) -> list[dict[str, Any]]:
    """A row for each channel. What they share stands in the first."""
    source, summary = finding.source, finding.summary
    path = source.path
    first = {
        "recording": path.relative_to(folder) if path.is_relative_to(folder) else path,
        "label": source.label,
        "machine": source.machine,
        "time": finding.time and finding.time.isoformat(" ", "seconds"),
        "rpm": finding.rpm and f"{finding.rpm:.6g}",
        "read as": finding.how_read if summary else "UNUSABLE",
    }
    if not summary:
        return [first]
    first |= {"Hz": f"{summary.fs:g}", "samples": f"{summary.samples:,}"}
    first |= {"windows": f"{finding.windows:,}"}
    rows = [
        {
            "channel": each.title or (each.name if each.dead else None),
            "rms": "dead" if each.dead else f"{each.rms:.4g} {each.unit or ''}".strip(),
        }
        for each in finding.channels
    ]
    return [first | rows[0], *rows[1:]]


def _print_summary(found: Inspection, skipped: list[Path]) -> None:
    if found.frame:
        say(f"\nWindows of {found.frame.window:,} samples at {found.frame.fs:g} Hz:\n")
        rows = [(label or "(no label)", *counts) for label, *counts in found.classes()]
        print_table(["class", "recordings", "windows"], rows, right=(1, 2))
    noted = [(each, text) for each in found.findings if each.summary for text in each.problems]
    if noted:
        say("\nWorth a look:")
    for each, text in noted:
        say(f"  {each.source.path}: {text}")
    if skipped:
        more = f" and {len(skipped) - _SKIPPED_SHOWN:,} more" * (len(skipped) > _SKIPPED_SHOWN)
        names = ", ".join(path.name for path in skipped[:_SKIPPED_SHOWN])
        say(f"\nSkipped, as not recordings: {names}{more}.")
