"""Each process's resident memory during a long search, with a checkpoint.

python benchmarks/memory.py [--generations 2000]
"""

import argparse
from collections import Counter
from contextlib import suppress
from tempfile import TemporaryDirectory

import psutil
from side_by_side import FS, print_markdown, ten_classes

from mfcgpe_dist import MFCGPEClassifier
from mfcgpe_dist.search.search import Progress

PLACES = {
    "in process": {"backend": "local"},
    "pool": {"backend": "ray", "workers": 2, "scoring": "pool"},
    "island": {"backend": "ray", "workers": 2, "scoring": "island"},
}


def megabytes() -> Counter[str]:
    driver = psutil.Process()
    sizes = Counter({"driver": driver.memory_info().rss / 1e6})
    for process in driver.children(recursive=True):
        with suppress(psutil.Error):
            title = "".join(process.cmdline())
            kind = next(
                (k for k in ("IslandActor", "ScorerActor") if k in title), "the rest of Ray"
            )
            sizes[kind] += process.memory_info().rss / 1e6
    return sizes


def rows_for(place: str, marks: list[int]) -> list[list[str]]:
    samples = []

    def sample(progress: Progress) -> None:
        if progress.generation in marks:
            samples.append(megabytes())

    with TemporaryDirectory() as folder:
        model = MFCGPEClassifier(fs=FS, preset="paper", islands=2, generations=marks[-1])
        model.set_params(callback=sample, checkpoint=folder, **PLACES[place])
        model.fit(*ten_classes(5, 2048))
    return [
        [
            place,
            kind,
            *(f"{each[kind]:.0f}" for each in samples),
            f"{samples[-1][kind] / first:.3f}",
        ]
        for kind, first in samples[0].items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--generations", type=int, default=2000)
    last = parser.parse_args().generations
    marks = [last // 10, last // 2, last]
    print_markdown(
        ["search", "processes", *(f"MB at generation {mark:,}" for mark in marks), "last / first"],
        (row for place in PLACES for row in rows_for(place, marks)),
    )


if __name__ == "__main__":
    main()
