"""mfcgpe demo"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np

from mfcgpe_dist.cli import training_options as options
from mfcgpe_dist.cli.destinations import check_outputs
from mfcgpe_dist.cli.fit import fit_document, fit_with_progress, print_fit
from mfcgpe_dist.cli.output import note, print_json, say
from mfcgpe_dist.cli.predict import diagnoses_document, print_verdicts
from mfcgpe_dist.cli.training_options import launch_here
from mfcgpe_dist.errors import InputError
from mfcgpe_dist.files import PAGE, write_atomically
from mfcgpe_dist.model.model import Model
from mfcgpe_dist.recordings.recording import ReadOptions, Source
from mfcgpe_dist.recordings.simulation import DEFAULT_FS, Rig, simulate, write_simulated
from mfcgpe_dist.report.model_page import diagnose_for_page, model_page
from mfcgpe_dist.views.kinematics import ORDERS
from mfcgpe_dist.workflows.preparation import DataPlan

_PAGE = Path("mfcgpe-demo.html")
_SHOTS = 5
_SECONDS = 4.0
_TRAINING_RPMS = (1760, 1840)
_ISLANDS = 2  # so that there are migrations to show
_FAN = replace(
    Rig(), bpfi=4.947, bpfo=3.053, bsf=1.994, ftf=0.382, resonances=(1_700, 5_200), gain=4
)
# Each new recording's name, true state, speed and machine.
_NEW = (
    ("pump-1", "normal", 1770, Rig()),
    ("pump-2", "inner", 1830, Rig()),
    ("pump-3", "outer", 1800, Rig()),
    ("pump-4", "ball", 1780, Rig()),
    ("fan", "outer", 1480, _FAN),
)
_STORY = (
    f"This rig is simulated. The model learnt from {_SHOTS} windows of each state of one pump at "
    f"{_TRAINING_RPMS[0]:,} and {_TRAINING_RPMS[1]:,} rpm. It judges four such pumps at other "
    "speeds, and a fan with another bearing."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="FILE.html", help=f"the page; default {_PAGE}")
    options.add_search_options(parser)
    options.add_execution_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.islands is None and not args.config:
        args.islands = _ISLANDS
    settings, execution = options.settings(args), options.execution(args)
    check_outputs([(args.out, PAGE)])
    with TemporaryDirectory(prefix="mfcgpe-demo-") as name:
        folder = Path(name)
        train = write_simulated(folder / "train", rpms=_TRAINING_RPMS, seconds=_SECONDS, seed=1)
        fitted, _ = fit_with_progress(
            DataPlan(train, shots=_SHOTS), settings, partial(launch_here, execution)
        )
        found = diagnose_for_page(fitted.model, _record_new(folder))
        page = model_page(fitted.model, found, "Demonstration", banner=_STORY)
    out = _save(page, args.out)
    right = sum(each.verdict.label == each.source.label for each in found.recordings)
    if args.json:
        facts = {"simulated": True, "right": right, "report": str(out)}
        print_json(facts | fit_document(fitted) | diagnoses_document(found))
        return 0
    say(f"{_STORY}\n")
    print_fit(fitted)
    _print_formulas(fitted.model)
    print_verdicts(found.recordings, relative_to=folder)
    truths = ", ".join(state for _, state, *_ in _NEW)
    say(f"\n{right} of {len(found.recordings)} verdicts are right. The true states: {truths}.")
    say(f"Open {out} for the signals, the trees and the formulas.")
    return 0


def _record_new(folder: Path) -> list[Source]:
    sources = []
    for seed, (name, state, rpm, rig) in enumerate(_NEW, 10):
        path = folder / f"{name}.npy"
        np.save(path, simulate(state, seconds=_SECONDS, rpm=rpm, seed=seed, rig=rig))
        orders = {order: getattr(rig, order) for order in ORDERS}
        sources.append(Source(path, state, ReadOptions(DEFAULT_FS, rpm=rpm, **orders)))
    return sources


def _print_formulas(model: Model) -> None:
    view, formulas = next(iter(model.formulas().items()))
    say(f"The {view} view evolved: {'; '.join(dict.fromkeys(formulas))}\n")


def _save(page: str, out: Path | None) -> Path:
    try:
        write_atomically(out or _PAGE, page, PAGE)
    except InputError:
        if out:
            raise
        note([f"{_PAGE} cannot be written here, so it goes to a temporary folder."])
        return _save(page, Path(mkdtemp(prefix="mfcgpe-")) / _PAGE)
    return out or _PAGE
