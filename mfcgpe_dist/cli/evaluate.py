"""mfcgpe evaluate"""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

from mfcgpe_dist.cli import training_options as options
from mfcgpe_dist.cli.destinations import check_outputs
from mfcgpe_dist.cli.output import note, percent, print_json, print_table, progress, say
from mfcgpe_dist.evaluation.evaluation import Evaluation, evaluate
from mfcgpe_dist.evaluation.study import Study, design_study
from mfcgpe_dist.files import PAGE, write_atomically


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="also write a page")
    options.add_data_options(parser)
    options.add_protocol_options(parser)
    options.add_search_options(parser)
    options.add_execution_options(parser)


def run(args: argparse.Namespace) -> int:
    settings, launch = options.settings(args), options.launcher(args)
    plan = options.data_plan(args)
    check_outputs([(args.report, PAGE)])
    with progress("Reading") as tick:
        study = design_study(plan, options.protocol(args), settings, tick)
    note(study.notes)
    evaluation = launch("Training and testing", partial(evaluate, study, settings))
    if args.json:
        print_json(evaluation_document(study, evaluation))
    else:
        print_evaluation(study, evaluation)
    if args.report:
        from mfcgpe_dist.report.study_pages import evaluation_page

        write_atomically(args.report, evaluation_page(study, evaluation, plan, settings))
    return 0


def evaluation_document(study: Study, evaluation: Evaluation) -> dict[str, Any]:
    scores = evaluation.scores
    return {
        "split": study.description,
        "balanced_accuracy": scores.summary,
        "runs": scores.runs,
        "held_out": scores.held_out,
        "labels": study.labels,
        "confusion": scores.confusion,
        "unfamiliar": evaluation.unfamiliar,
        "preset": evaluation.preset,
        "fs": study.train.examples.frame.fs,
        "window": study.train.examples.frame.window,
        "mean_nodes": evaluation.nodes,
        "fingerprints": evaluation.fingerprints,
        "seconds": evaluation.seconds,
        "backend": evaluation.backend,
        "recoveries": evaluation.recoveries,
        "resumed_runs": evaluation.resumed,
        "notes": study.notes,
    }


def print_evaluation(study: Study, evaluation: Evaluation) -> None:
    scores, frame = evaluation.scores, study.train.examples.frame
    mean, spread, best = (percent(scores.summary[name], 2) for name in ("mean", "std", "max"))
    say(f"Balanced accuracy over {len(scores.runs)} runs: mean {mean}, s.d. {spread}, best {best}.")
    say(f"Preset {'?'}; windows of {frame.window:,} samples at {frame.fs:g} Hz.")
    say(f"Split: {study.description}\n")
    if scores.held_out:
        rows = [(value, percent(score)) for value, score in scores.held_out.items()]
        print_table(["held out", "balanced accuracy"], rows, right=(1,))
        say()
    numbers = [str(number) for number in range(1, len(study.labels) + 1)]
    print_table(
        ["", "true class \\ predicted", *numbers, "recall"],
        [
            (numbers[at], label, *row, percent(row[at] / sum(row)) if any(row) else "not tested")
            for at, (label, row) in enumerate(zip(study.labels, scores.confusion, strict=True))
        ],
        right=(0, *range(2, len(numbers) + 3)),
    )
