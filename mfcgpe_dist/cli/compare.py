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
from mfcgpe_dist.evaluation.experiment import design_experiment
from mfcgpe_dist.evaluation.methods import choose_methods
from mfcgpe_dist.evaluation.results import Comparison
from mfcgpe_dist.evaluation.runner import run_experiment
from mfcgpe_dist.files import PAGE, PLOT, write_atomically
from mfcgpe_dist.report import tables


def _variant(text: str) -> tuple[str, Path]:
    name, _, file = text.partition("=")
    if not (name.strip() and file):
        raise argparse.ArgumentTypeError(f"must be NAME=FILE.toml, not {text!r}")
    return name.strip(), Path(file).expanduser()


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
        "comparison", "Every method is tested against the preset, or the first of several variants."
    ).add_argument
    add("--methods", type=_listed(str), metavar="A,B", help="only these; default all")
    add(
        "--variant",
        type=_variant,
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME=FILE.toml",
        help="search settings to compare at equally many evaluations; may be repeated",
    )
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
    plan, launch = options.data_plan(args), options.launcher(args)
    variants = [(name, options.read_config(file)) for name, file in args.variant]
    budget = options.settings(args).max_evaluations
    methods = choose_methods(options.chosen_settings(args), args.methods, variants)
    axes = {"shots": args.shots_curve, "snr_db": args.snr_curve}
    if args.plot and not (variants or any(axes.values())):
        raise InputError(
            "--plot draws curves. Ask for one with --shots-curve, --snr-curve or --variant."
        )
    outputs = [(out, tables.KINDS[out.suffix.lower()]) for out in args.out]
    check_outputs([*outputs, (args.plot, PLOT), (args.report, PAGE)], [args.data, args.test])
    with progress("Reading") as tick:
        protocol = options.protocol(args)
        experiment = design_experiment(plan, protocol, methods, tick, axes, bool(variants), budget)
    note(experiment.notes)
    comparison = launch("Training and testing", partial(run_experiment, experiment))
    _write_files(args, comparison)  # before stdout, whose reader may leave early
    if args.json:
        print_json(comparison.as_dict())
    else:
        print_comparison(comparison)
    return 0


def _write_files(args: argparse.Namespace, comparison: Comparison) -> None:
    for out in args.out:
        write_atomically(out, tables.WRITERS[out.suffix.lower()](comparison))
    if args.plot:
        from mfcgpe_dist.report.curves import draw_curves, panels_of

        write_atomically(
            args.plot, draw_curves(panels_of(comparison), args.plot.suffix.lower()[1:])
        )
    if args.report:
        from mfcgpe_dist.report.study_pages import comparison_page

        write_atomically(args.report, comparison_page(comparison, options.data_plan(args)))


def print_comparison(comparison: Comparison) -> None:
    print_table(tables.HEADERS, map(tables.cells, comparison.results), right=tables.NUMERIC)
    say(f"\n{tables.caption(comparison)}\nSplit: {comparison.split}")
    for title, headers, rows in tables.curve_tables(comparison):
        say(f"\n{title}:")
        print_table(headers, rows, right=range(1, len(headers)))
