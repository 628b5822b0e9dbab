"""The headline ratios, each measured beside its rival in one run, on one core.

    python benchmarks/speed.py [MANIFEST]

A manifest of at least 200 short windows a class replaces the simulated rig. The gplearn and
MiniRocket rows need the `peers` extra.
"""

import argparse
import os
import tempfile
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from plain_deap import plain_search
from plain_features import plain_features
from side_by_side import FS, KINEMATICS, duration, print_markdown, python, seconds_each, ten_classes
from threadpoolctl import threadpool_limits

from mfcgpe_dist import MFCGPEClassifier, ViewFeatures
from mfcgpe_dist.data.examples import draw_shots
from mfcgpe_dist.presets import search_settings
from mfcgpe_dist.workflows.preparation import DataPlan, training_dataset

Row = tuple[str, str, str, str, str]
Draw = Callable[[int, int], tuple[np.ndarray, np.ndarray]]


def from_manifest(manifest: Path) -> Draw:
    def draw(per_class: int, window: int) -> tuple[np.ndarray, np.ndarray]:
        data = training_dataset(
            DataPlan(manifest, resample=FS, window=window), search_settings("paper")
        )
        rows = draw_shots(data.labels, per_class, np.random.default_rng(0))
        return data.windows(rows), np.unique(data.labels[rows], return_inverse=True)[1]

    return draw


def row(what: str, rival: str, ours: Callable, theirs: Callable, rounds: int) -> Row:
    ours()  # loads what is compiled
    own, other = seconds_each(ours, theirs, rounds=rounds)
    return (
        what,
        duration(own),
        rival,
        duration(other),
        f"{other / own:,.{1 if other < 99 * own else 0}f}",
    )


def fitting(
    windows: np.ndarray, classes: np.ndarray, preset: str, repeats: int
) -> Callable[[], int]:
    model = MFCGPEClassifier(FS, preset=preset, backend="local", **KINEMATICS)
    return lambda: sum(
        model.set_params(random_state=seed).fit(windows, classes).evaluations_
        for seed in range(repeats)
    )


def search_rows(draw: Draw) -> Iterator[Row]:
    for per_class, window, generations, repeats in ((5, 2048, 4, 10), (200, 256, 1, 1)):
        windows, classes = draw(per_class, window)
        table = plain_features(windows, FS)
        what, ours = (
            f"a whole `paper` fit, a tree, {len(table):,} rows",
            fitting(windows, classes, "paper", repeats),
        )
        yield row(
            what,
            "DEAP + scikit-learn",
            ours,
            lambda t=table, c=classes, g=generations: plain_search(t, c, g),
            3,
        )
    windows, classes = draw(5, 2048)
    paper, robust = (fitting(windows, classes, preset, 10) for preset in ("paper", "robust"))
    robust()
    yield row(
        "a `paper` fit, 50 rows",
        "a `robust` fit",
        lambda: paper() and 10,
        lambda: robust() and 10,
        3,
    )
    if find_spec("gplearn"):
        from gplearn.genetic import SymbolicTransformer

        table = plain_features(windows, FS)
        rival = SymbolicTransformer(
            population_size=100, generations=50, hall_of_fame=50, tournament_size=7, random_state=0
        )

        def gplearn() -> int:
            return 100 * len(rival.fit(table, classes).run_details_["generation"])

        yield row("a whole `paper` fit, a tree, 50 rows", "gplearn", paper, gplearn, 3)


def window_rows(draw: Draw) -> Iterator[Row]:
    windows, classes = draw(5, 2048)
    many = np.tile(draw(25, 2048)[0], (8, 1))
    features = ViewFeatures(FS, preset="paper").fit(many)
    ours, numpy = lambda: len(features.transform(many)), lambda: len(plain_features(many, FS))
    yield row("the 29 features, a window", "vectorised numpy", ours, numpy, 7)
    if find_spec("aeon"):
        from aeon.classification.convolution_based import MiniRocketClassifier

        model = MFCGPEClassifier(FS, backend="local", **KINEMATICS).fit(windows, classes)
        rocket = MiniRocketClassifier(random_state=0).fit(windows[:, None], classes)
        ours, theirs = lambda: len(model.predict(many)), lambda: len(rocket.predict(many[:, None]))
        yield row("`robust` `predict`, a window", "MiniRocket", ours, theirs, 3)


def process_rows(draw: Draw, folder: Path) -> Iterator[Row]:
    windows, classes = draw(5, 2048)
    MFCGPEClassifier(FS, preset="paper").fit(windows, classes).save(folder / "model.json")
    np.save(folder / "one.npy", windows.ravel())
    predict = python(
        "-m", "mfcgpe_dist", "predict", folder / "model.json", folder / "one.npy", "--fs", FS
    )
    for what, ours, module in (
        ("`mfcgpe predict`, one file, whole process", predict, "sklearn.neighbors"),
        ("`mfcgpe --help`", python("-m", "mfcgpe_dist", "--help"), "numpy"),
    ):
        yield row(what, f"`import {module}`", ours, python("-c", f"import {module}"), 9)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path, nargs="?")
    manifest = parser.parse_args().manifest
    draw = from_manifest(manifest) if manifest else ten_classes
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        groups = (search_rows(draw), window_rows(draw), process_rows(draw, Path(folder)))
        headers = ["what", "time", "beside", "its time", "times as fast"]
        print_markdown(headers, (each for group in groups for each in group))


if __name__ == "__main__":
    main()
