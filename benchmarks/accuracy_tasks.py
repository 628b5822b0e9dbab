"""What the accuracy benchmarks share: a folder of tasks, and a table of scores."""

import argparse
import csv
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mfcgpe_dist.settings import Execution

SHOTS = 5
LOCAL = Execution(backend="local")


def task_parser(description: str | None, runs: int = 10) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="holds tasks.csv and the manifests it names")
    parser.add_argument("--runs", type=int, default=runs)
    parser.add_argument("--seed", type=int, default=0)
    return parser


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def print_table(corner: str, rows: Mapping[str, Mapping[str, float]]) -> None:
    """Shares of 1, as a Markdown table in per cent."""
    columns = list(next(iter(rows.values())))
    print(f"| {corner} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(f'{100 * cells[each]:.1f}' for each in columns)} |")


def with_mean(rows: Mapping[str, Mapping[str, float]]) -> dict[str, Mapping[str, float]]:
    columns = next(iter(rows.values()))
    mean = {each: float(np.mean([cells[each] for cells in rows.values()])) for each in columns}
    return {**rows, "**mean**": mean}
