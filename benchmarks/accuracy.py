"""Five-shot balanced accuracy on every task of a folder, beside the peers on the same splits.

python benchmarks/accuracy.py TASKS [--runs 10] [--peers knn-both extra-trees minirocket paper]
"""

import sys

from accuracy_tasks import LOCAL, print_table, studies, task_parser, with_mean

from mfcgpe_dist.evaluation.comparison import compare
from mfcgpe_dist.evaluation.methods import choose_methods
from mfcgpe_dist.presets import PRESETS, search_settings

PEERS = ["knn-both", "extra-trees", "minirocket", "paper"]


def main() -> None:
    parser = task_parser(__doc__)
    parser.add_argument("--peers", nargs="*", default=PEERS, help="MiniRocket is slow")
    arguments = parser.parse_args()
    methods = choose_methods("robust", ["robust", *arguments.peers])
    settings = {preset: search_settings(preset, seed=arguments.seed) for preset in PRESETS}
    rows = {}
    for task, study in studies(arguments):
        standings = compare(study, methods, settings, LOCAL).standings
        means = {each.method.name: each.scores.summary["mean"] for each in standings}
        rows[task] = {method.name: means[method.name] for method in methods}
        print(task, "done", file=sys.stderr)
    print_table("task", with_mean(rows))


if __name__ == "__main__":
    main()
