"""Five-shot balanced accuracy on every task of a folder, beside the peers on the same splits.

python benchmarks/accuracy.py TASKS [--runs 10] [--peers knn-both extra-trees minirocket paper]
"""

import sys

from accuracy_tasks import SHOTS, print_table, read_rows, task_parser, with_mean

from mfcgpe_dist import compare

PEERS = ["knn-both", "extra-trees", "minirocket", "paper"]


def main() -> None:
    parser = task_parser(__doc__)
    parser.add_argument("--peers", nargs="*", default=PEERS, help="MiniRocket is slow")
    arguments = parser.parse_args()
    folder, rows = arguments.folder, {}
    for task in read_rows(folder / "tasks.csv"):
        comparison = compare(
            folder / task["train"],
            ["robust", *arguments.peers],
            config={"seed": arguments.seed},
            runs=arguments.runs,
            test=folder / task["test"] if task["test"] else None,
            shots=SHOTS,
            snr=float(task["snr_db"]) if task["snr_db"] else None,
            resample=float(task["resample"]),
            window=int(task["window"]),
            backend="local",
        )
        names = ["robust", *arguments.peers]
        rows[task["task"]] = {name: comparison[name].summary["mean"] for name in names}
        print(task["task"], "done", file=sys.stderr)
    print_table("task", with_mean(rows))


if __name__ == "__main__":
    main()
