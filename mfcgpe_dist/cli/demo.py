"""mfcgpe demo"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from mfcgpe_dist.cli import training_options as options
from mfcgpe_dist.cli.fit import fit_document, fit_with_progress, print_fit
from mfcgpe_dist.cli.output import print_json, say
from mfcgpe_dist.cli.predict import diagnoses_document, print_verdicts
from mfcgpe_dist.recordings.recording import ReadOptions
from mfcgpe_dist.recordings.simulation import write_simulated
from mfcgpe_dist.recordings.sources import find_sources
from mfcgpe_dist.training.diagnosis import diagnose
from mfcgpe_dist.training.preparation import DataPlan

_SHOTS = 5
_TRAINING_RPM = 1800
_TEST_RPMS = (1770, 1830)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_search_options(parser)
    options.add_execution_options(parser)


def run(args: argparse.Namespace) -> int:
    settings, execution = options.settings(args), options.execution(args)
    with TemporaryDirectory(prefix="mfcgpe-demo-") as name:
        folder = Path(name)
        train = write_simulated(folder / "train", rpms=(_TRAINING_RPM,), seconds=4.0, seed=1)
        test = write_simulated(folder / "new", rpms=_TEST_RPMS, seconds=4.0, seed=2)
        fitted, _ = fit_with_progress(DataPlan(train, shots=_SHOTS), settings, execution)
        found = diagnose(fitted.model, find_sources(test, ReadOptions()))
    right = sum(each.verdict.label == each.source.label for each in found.recordings)
    if args.json:
        facts = {"simulated": True, "right": right}
        print_json(facts | fit_document(fitted) | diagnoses_document(found))
        return 0
    say(f"This rig is simulated: a 6205 bearing at {_TRAINING_RPM:,} rpm, healthy or with a fault.")
    print_fit(fitted)
    say("\nVerdicts on new recordings at other speeds. Each folder is named for the true state.\n")
    print_verdicts(found.recordings, relative_to=folder)
    say(f"\n{right} of {len(found.recordings)} verdicts are right.")
    return 0
