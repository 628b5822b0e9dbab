"""mfcgpe compare"""

import argparse
import re
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any

from mfcgpe_dist.cli import training_options as options
from mfcgpe_dist.cli.destinations import check_outputs
from mfcgpe_dist.cli.options import decibels, positive_integer
from mfcgpe_dist.cli.output import note, print_json, print_table, progress, say
from mfcgpe_dist.errors import InputError
from mfcgpe_dist.evaluation.comparison import Comparison
from mfcgpe_dist.evaluation.methods import choose_methods
from mfcgpe_dist.evaluation.sweeps import AXES, Sweep, design_programme, run_programme
from mfcgpe_dist.files import PAGE, PLOT, write_atomically
from mfcgpe_dist.presets import PRESETS
from mfcgpe_dist.report import tables
from mfcgpe_dist.settings import SearchSettings


def _listed(parse: Callable[[str], Any]) -> Callable[[str], list]:
    return lambda text: [parse(part.strip()) for part in text.split(",")]


def _ending_in(suffixes: Collection[str]) -> Callable[[str], Path]:
    def parse(text: str) -> Path:
        if Path(text).suffix.lower() not in suffixes:
            raise argparse.ArgumentTypeError(f"{text!r} must end in one of {', '.join(suffixes)}")
        return Path(text)

    return parse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    # Before Python 3.14, argparse takes a list such as -5,0,5 for an option.
    parser._negative_number_matcher = re.compile(r"-\.?\d")
    options.add_data_options(parser)
    options.add_protocol_options(parser)
    add = parser.add_argument_group(
        "comparison", "Every method is tested against the preset that --preset names."
    ).add_argument
    add("--methods", type=_listed(str), metavar="A,B", help="only these; default all")
    add("--shots-curve", type=_listed(positive_integer), metavar="2,5,10", help="repeat at each K")
    add("--snr-curve", type=_listed(decibels), metavar="10,0,-5", help="repeat at each noise level")
    add(
        "--out",
        type=_ending_in(tables.WRITERS),
        action="append",
        default=[],
        metavar="FILE",
        help="write the table as .csv, .md or .tex; may be repeated",
    )
    add(
        "--plot",
        type=_ending_in((".pdf", ".png", ".svg")),
        metavar="FILE",
        help="draw the curves as .pdf, .png or .svg",
    )
    add("--report", type=Path, metavar="FILE.html", help="write a page with all the results")
    options.add_search_options(parser)
    options.add_execution_options(parser)


def run(args: argparse.Namespace) -> int:
    plan, reference = options.data_plan(args), options.settings(args)
    settings = {
        preset: options.settings(argparse.Namespace(**vars(args) | {"preset": preset}))
        for preset in PRESETS
    }
    methods, launch = choose_methods(reference.preset, args.methods), options.launcher(args)
    axes = {"shots": args.shots_curve, "snr_db": args.snr_curve}
    if args.plot and not any(axes.values()):
        raise InputError("--plot draws curves. Ask for one with --shots-curve or --snr-curve.")
    outputs = [(out, tables.KINDS[out.suffix.lower()]) for out in args.out]
    check_outputs([*outputs, (args.plot, PLOT), (args.report, PAGE)])
    with progress("Reading") as tick:
        programme = design_programme(plan, options.protocol(args), reference, axes, tick)
    work = partial(run_programme, programme, methods, settings)
    comparison, sweeps = launch("Training and testing", work)
    note(comparison.notes)
    if args.json:
        print_json(comparison_document(comparison, sweeps))
    else:
        print_comparison(comparison, sweeps)
    _write_files(args, comparison, sweeps, reference)
    return 0


def _write_files(
    args: argparse.Namespace, comparison: Comparison, sweeps: list[Sweep], settings: SearchSettings
) -> None:
    for out in args.out:
        write_atomically(out, tables.WRITERS[out.suffix.lower()](comparison))
    if args.plot:
        from mfcgpe_dist.report.curves import draw_curves

        write_atomically(args.plot, draw_curves(sweeps, args.plot.suffix.lower()[1:]))
    if args.report:
        from mfcgpe_dist.report.study_pages import comparison_page

        page = comparison_page(comparison, sweeps, options.data_plan(args), settings)
        write_atomically(args.report, page)


def _methods_document(comparison: Comparison) -> list[dict[str, Any]]:
    return [
        {
            "name": each.method.name,
            **each.scores.summary,
            "p_value": each.p_value,
            "seconds": each.seconds,
            "runs": each.scores.runs,
            "description": each.method.description,
        }
        for each in comparison.standings
    ]


def comparison_document(comparison: Comparison, sweeps: list[Sweep]) -> dict[str, Any]:
    return {
        "split": comparison.split,
        "reference": comparison.reference.method.name,
        "methods": _methods_document(comparison),
        "curves": {
            sweep.axis: [
                {"value": value, "split": each.split, "methods": _methods_document(each)}
                for value, each in zip(sweep.values, sweep.comparisons, strict=True)
            ]
            for sweep in sweeps
        },
        "labels": comparison.labels,
        "fs": comparison.frame.fs,
        "window": comparison.frame.window,
        "backend": comparison.backend,
        "recoveries": comparison.recoveries,
        "resumed_runs": comparison.resumed,
        "notes": comparison.notes,
    }


def print_comparison(comparison: Comparison, sweeps: list[Sweep]) -> None:
    print_table(tables.HEADERS, map(tables.cells, comparison.standings), right=tables.NUMERIC)
    say(f"\n{tables.caption(comparison)}\nSplit: {comparison.split}")
    for sweep in sweeps:
        say(f"\nMean balanced accuracy (%) against {AXES[sweep.axis]}:")
        headers, rows = tables.sweep_table(sweep)
        print_table(headers, rows, right=range(1, len(headers)))
