"""A whole `fit` with the `auto` back end, beside the faster of `local` and `ray`.

python benchmarks/auto.py [--rows 52,500,1000,2000,10000] [--rounds 1]
"""

import argparse
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from side_by_side import FS, duration, print_markdown, seconds_each
from workers import mfcgpe

from mfcgpe_dist.recordings.simulation import FAULTS, write_simulated

WINDOW = 256


def compare(folder: Path, rows: int, rounds: int) -> tuple[object, ...]:
    shots = rows // len(FAULTS)
    data = write_simulated(folder / str(rows), seconds=max(1, (shots + 1) * WINDOW / FS))
    generations = 50 if rows <= 2000 else 5
    command = ["fit", data, "--window", WINDOW, "--shots", shots, "--generations", generations]
    command += ["--preset", "paper"]  # whose cost grows with the rows
    chosen = []

    def fit_on(backend: str) -> int:
        facts = mfcgpe(*command, "--out", folder / "model.json", "--backend", backend)
        chosen.append(facts["backend"])
        return 1

    rivals = [partial(fit_on, backend) for backend in ("local", "ray", "auto")]
    local, ray, auto = seconds_each(*rivals, rounds=rounds)
    times = map(duration, (local, ray, auto))
    return (
        f"{shots * len(FAULTS):,}",
        generations,
        *times,
        chosen[-1],
        f"{auto / min(local, ray):.2f}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", default="52,500,1000,2000,10000")
    parser.add_argument("--rounds", type=int, default=1)
    args = parser.parse_args()
    mfcgpe("demo")  # compiles
    with TemporaryDirectory() as folder:
        print_markdown(
            ["rows", "generations", "local", "ray", "auto", "auto chose", "auto / the faster"],
            (compare(Path(folder), int(rows), args.rounds) for rows in args.rows.split(",")),
        )


if __name__ == "__main__":
    main()
