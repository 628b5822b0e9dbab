"""How `diagnose` does on rigs that its general model was bred without.

    python benchmarks/untrained.py MANIFEST FOLDER

Breeds a model without each rig of the labelled manifest in turn, as FOLDER/without-RIG.json, and
one with all of them, as FOLDER/all.json. Models that are there already are kept. Beside each is
one that weighs the plain inputs, with no evolution. Each class of each machine counts alike.
"""

import argparse
import os
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np

from mfcgpe_dist.cli.output import print_table
from mfcgpe_dist.general.breeding import SETTINGS, breed, weighted
from mfcgpe_dist.general.corpus import MACHINES, build_corpus, rig_of
from mfcgpe_dist.gp.primitives import FIRST_INPUT
from mfcgpe_dist.gp.trees import Node
from mfcgpe_dist.recordings.recording import ReadOptions, Source
from mfcgpe_dist.recordings.sources import find_sources
from mfcgpe_dist.settings import Execution
from mfcgpe_dist.views.fault_lines import INPUTS
from mfcgpe_dist.views.fault_signs import MODEL_VARIABLE
from mfcgpe_dist.workflows.diagnose import Examined, diagnose_all

VOUCHED = 0.9
CONFIDENCES = (0.0, 0.6, 0.9, 1.0)


def breed_missing(sources: list[Source], folder: Path, execution: Execution) -> None:
    corpus = cache(lambda: build_corpus(sources, MACHINES, execution))
    inputs = [Node(FIRST_INPUT + column) for column in range(INPUTS)]
    names = {"all": ""} | {f"without-{rig}": rig for rig in sorted(set(map(rig_of, sources)))}
    for name, rig in names.items():
        if not (folder / f"{name}.json").exists():
            rest = corpus().without(rig)
            (folder / f"plain-{name}.json").write_bytes(weighted(inputs, rest).as_json())
            (folder / f"{name}.json").write_bytes(breed(rest, SETTINGS, execution).as_json())


def examine(sources: list[Source], folder: Path, name: str) -> list[Examined]:
    """Each rig by the model called `name`, in which {} stands for the rig."""
    examined = []
    for rig in sorted(set(map(rig_of, sources))):
        os.environ[MODEL_VARIABLE] = str(folder / f"{name.format(rig)}.json")
        found = diagnose_all([source for source in sources if rig_of(source) == rig])
        if found.failed:
            raise SystemExit(found.failed[0].reason)
        examined += found.recordings
    return examined


class Results:
    def __init__(self, examined: list[Examined]) -> None:
        self.cells = defaultdict(list)
        for row, each in enumerate(examined):
            self.cells[each.source.machine or rig_of(each.source), each.source.label].append(row)
        self.weights = np.empty(len(examined))
        for rows in self.cells.values():
            self.weights[rows] = 1 / len(rows)
        self.right = np.array([each.verdict.label == each.source.label for each in examined])
        self.healthy = np.array([each.source.label == "normal" for each in examined])
        self.confidence = np.array([each.verdict.confidence for each in examined])
        self.doubted = np.array([each.verdict.unfamiliar for each in examined])

    def share(self, values: np.ndarray, among: np.ndarray | list[int] | slice = slice(None)) -> str:
        return f"{100 * np.average(values[among], weights=self.weights[among]):.1f}"

    def figures(self) -> list[str]:
        vouched = (self.confidence >= VOUCHED) & ~self.doubted
        return [
            self.share(self.right),
            self.share(~self.right, self.healthy),
            self.share(self.right & vouched),
            self.share(~self.right & vouched),
            str(self.doubted.sum()),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--backend", default="local")
    args = parser.parse_args()
    sources = find_sources(args.manifest, ReadOptions())
    args.folder.mkdir(parents=True, exist_ok=True)
    breed_missing(sources, args.folder, Execution(args.backend))
    variants = {
        "bred without the rig": "without-{}",
        "the same, plain inputs": "plain-without-{}",
        "bred with all rigs": "all",
    }
    results = {t: Results(examine(sources, args.folder, name)) for t, name in variants.items()}
    headers = ["model", "right", "false alarms", "right, vouched", "wrong, vouched", "doubted"]
    print_table(headers, [(title, *each.figures()) for title, each in results.items()])
    print()
    cells = results["bred without the rig"].cells
    print_table(
        ["machine", "class", "recordings", *results],
        [
            (*cell, len(rows), *(each.share(each.right, rows) for each in results.values()))
            for cell, rows in cells.items()
        ],
    )
    print()
    own, bins = results["bred without the rig"], []
    for low, high in zip(CONFIDENCES, CONFIDENCES[1:], strict=False):
        if (rows := (own.confidence >= low) & (own.confidence < high)).any():
            shares = (own.share(own.confidence, rows), own.share(own.right, rows))
            bins.append((f"{low:g} to {high:g}", rows.sum(), *shares))
    print_table(["confidence", "recordings", "mean confidence", "right"], bins)


if __name__ == "__main__":
    main()
