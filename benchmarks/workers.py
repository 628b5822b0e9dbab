"""Two Ray workers beside the in-process run, and our start-up beside a bare Ray's.

    python benchmarks/workers.py [MANIFEST] [--repeats 3] [--small]

A manifest of ten classes, with 200 short windows each, replaces the simulated rig.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from side_by_side import FS, duration, print_markdown

from mfcgpe_dist.recordings.simulation import FAULTS, write_simulated

BARE_RAY = """
import sys, time
started = time.perf_counter()
import ray
ray.init("local", num_cpus=2, _temp_dir=sys.argv[1])

@ray.remote(num_cpus=1)
class Worker:
    def load(self):
        from mfcgpe_dist.gp.rng import rng_for
        rng_for(0)  # one small kernel, from numba's cache

workers = [Worker.remote() for _ in range(2)]
ray.get([worker.load.remote() for worker in workers])
print(time.perf_counter() - started)
"""


def output(*arguments: object, **environment: str) -> str:
    command = [sys.executable, *map(str, arguments)]
    environment = os.environ | {"OMP_NUM_THREADS": "1"} | environment
    return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout


def mfcgpe(*arguments: object) -> dict:
    return json.loads(output("-m", "mfcgpe_dist", *arguments, "--preset", "paper", "--json"))


def bare_ray_seconds() -> float:
    """Ray as it comes, but for the settings that keep it from trying outside addresses."""
    with TemporaryDirectory(dir="/tmp") as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        offline = {
            "HOME": home,
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "disabled://",
        }
        return float(output("-c", BARE_RAY, home, **offline).split()[-1])


def row(what: str, rival: str, theirs: float, ours: float) -> tuple[str, ...]:
    return what, duration(ours), rival, duration(theirs), f"{theirs / ours:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", nargs="?", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--small", action="store_true", help="only check that it runs")
    args = parser.parse_args()
    rows, runs = (200, 8) if args.small else (2000, 200)
    classes, repeats = 10 if args.manifest else len(FAULTS), range(args.repeats)
    with TemporaryDirectory() as folder:
        data = [args.manifest or write_simulated(Path(folder), seconds=12.0), "--resample", FS]
        size = ["--window", 256, "--shots", rows // classes, "--repeats", args.repeats]
        scaling = mfcgpe("scale", *data, *size, "--workers", 2, "--scoring", "pool")
        protocol = ["--window", 2048, "--shots", 50 // classes, "--runs", runs, "--workers", 2]
        pairs = [
            [mfcgpe("evaluate", *data, *protocol, "--backend", name) for name in ("local", "ray")]
            for _ in repeats
        ]
    alone, [pooled] = scaling["baseline"], scaling["points"]
    assert alone["fingerprint"] == pooled["fingerprint"]
    assert all(local["fingerprints"] == ray["fingerprints"] for local, ray in pairs)
    evaluations = [median(each["seconds"] for each in side) for side in zip(*pairs, strict=True)]
    bare = median(bare_ray_seconds() for _ in repeats)
    print_markdown(
        ["on two workers", "time", "beside", "time", "times as fast"],
        [
            row(
                f"a search of {rows:,} rows, pooled",
                "in process",
                alone["seconds"],
                pooled["seconds"],
            ),
            row(f"{runs} runs of `evaluate`", "in process", *evaluations),
            row("start-up", "bare Ray, two numba actors", bare, pooled["startup_seconds"]),
        ],
    )


if __name__ == "__main__":
    main()
