"""The fitness kernel as a share of one core's peak arithmetic rate, and the first run's wait.

    python benchmarks/kernel.py

The work counted is that of measuring each pair once: a subtract, a multiply and an add a feature.
The peak is that same arithmetic in double precision, on registers alone and never fused. Above 192
rows the sieve avoids most of that work, so the share can pass 100 %.
"""

import os
import tempfile

import numba
import numpy as np
from llvmlite import ir
from plain_features import plain_features
from side_by_side import FS, duration, print_markdown, python, seconds_each, ten_classes

from mfcgpe_dist.data.folds import stratified_folds
from mfcgpe_dist.fitness.paper import PaperFitness
from mfcgpe_dist.fitness.tiles import (
    SIDE,
    Row,
    Rows,
    accumulate,
    filled,
    keep_least,
    operation,
    repeat,
)
from mfcgpe_dist.gp.primitives import FC2, FCM_FEATURE, FIRST_INPUT
from mfcgpe_dist.gp.trees import Trees

FEATURES = 10
DOUBLE = ir.DoubleType()


@operation
def sums_of_squares(builder: ir.IRBuilder, start: Rows, steps: ir.Value) -> Rows:
    def add_square(total: Row, r: int, step: ir.Value) -> Row:
        # The counter's bits as a number near 2: new at each step, and at no cost in arithmetic.
        moving = repeat(builder, builder.bitcast(builder.or_(step, step.type(1 << 62)), DOUBLE))
        gap = builder.fsub(moving, total.type([r + lane / SIDE + 1 for lane in range(SIDE)]))
        return builder.fadd(total, builder.fmul(gap, gap))

    return accumulate(builder, start, steps, add_square)


@numba.njit
def arithmetic_alone(values: np.ndarray, steps: int) -> int:
    keep_least(values, 0, 0, sums_of_squares(filled(0.0), steps))
    return steps * SIDE * SIDE * 3


def kernel_row(per_class: int) -> tuple[object, ...]:
    windows, classes = ten_classes(per_class, 256)
    fitness = PaperFitness(plain_features(windows, FS), classes, stratified_folds(classes, 5, 0), 1)
    tree = [FCM_FEATURE] * (FEATURES - 2) + [FC2, *range(FIRST_INPUT, FIRST_INPUT + FEATURES)]
    trees, rows = Trees.of([tree] * (10**8 // len(classes) ** 2)), len(classes)
    operations = 3 * FEATURES * rows * (rows - 1) // 2
    rivals = (lambda: len(fitness.score(trees)), lambda: arithmetic_alone(np.ones(SIDE), 10**7))
    a_tree, an_operation = seconds_each(*rivals, rounds=7)
    rate, peak = operations / a_tree, 1 / an_operation
    return (
        f"{rows:,}",
        duration(a_tree),
        f"{rate / 1e9:.0f}",
        f"{peak / 1e9:.0f}",
        f"{rate / peak:.0%}",
    )


def first_run_row(preset: str) -> tuple[object, ...]:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NUMBA_CACHE_DIR"] = folder
        demo = python(
            "-m", "mfcgpe_dist", "demo", "--preset", preset, "--out", f"{folder}/demo.html"
        )
        first, second = seconds_each(demo, demo, rounds=1)
    return f"`{preset}`", duration(first), duration(second), duration(first - second)


if __name__ == "__main__":
    headers = ["rows", f"a tree of {FEATURES} features", "Gflop/s", "peak Gflop/s", "share"]
    print_markdown(headers, map(kernel_row, (5, 50, 200)))
    headers = ["`mfcgpe demo`", "first run", "second run", "compilation"]
    print_markdown(headers, map(first_run_row, ("paper", "robust")))
