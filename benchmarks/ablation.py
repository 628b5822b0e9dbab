"""What each part of the robust preset adds: the same fits and splits, with one part taken away.

python benchmarks/ablation.py TASKS [--runs 10]
"""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np
from accuracy_tasks import LOCAL, print_table, studies, task_parser, with_mean
from mfcgpe_dist.evaluation.evaluation import prepare_trials
from mfcgpe_dist.model.roles import role_of
from msgspec.structs import replace
from sklearn.metrics import balanced_accuracy_score

from mfcgpe_dist.data.examples import Examples
from mfcgpe_dist.model.ensemble import Ensemble
from mfcgpe_dist.model.model import Model, View
from mfcgpe_dist.presets import search_settings
from mfcgpe_dist.settings import SearchSettings
from mfcgpe_dist.workflows.fit import fit

WHOLE = "the whole preset"
PLAIN_ONLY = "no trees: plain features alone"


def each_view(model: Model, change: Callable[[View], View]) -> Model:
    return replace(model, views=[change(view) for view in model.views])


def without(model: Model, *names: str) -> Model:
    return replace(model, views=[view for view in model.views if view.name not in names])


def always_familiar(view: View) -> View:
    plain, evolved = (replace(voter, reach=1e300) for voter in (view.plain, view.evolved))
    return replace(view, plain=plain, evolved=evolved)


def variants(examples: Examples, settings: SearchSettings) -> Iterator[tuple[str, Model]]:
    def fully_trusted(view: View) -> View:
        role = role_of(view.columns, settings.preset, examples.frame)
        plain = replace(view.plain, weight=role.weight)
        return replace(view, plain=plain, evolved=replace(view.evolved, weight=role.tree_weight))

    def trees_only(model: Model) -> Model:
        return each_view(model, lambda view: replace(view, plain=replace(view.plain, weight=0.0)))

    def plain_only(model: Model) -> Model:
        return each_view(model, lambda v: replace(v, evolved=replace(v.evolved, weight=0.0)))

    model = fit(examples, settings, LOCAL).model
    unevolved = fit(examples, replace(settings, generations=0), LOCAL).model
    yield WHOLE, model
    yield PLAIN_ONLY, plain_only(model)
    yield "trees from generation 0", unevolved
    yield "trees alone", trees_only(model)
    yield "trees alone, from generation 0", trees_only(unevolved)
    yield (
        "no altered copies",
        fit(dataclasses.replace(examples, copies=None), settings, LOCAL).model,
    )
    yield "no weighting by familiarity", each_view(model, always_familiar)
    yield "no weighting by training accuracy", each_view(model, fully_trusted)
    for name in examples.views:
        yield f"no {name} view", without(model, name)
    yield "no shaft speed (no orders or envelope view)", without(model, "orders", "envelope")
    yield "no shaft speed, no trees", plain_only(without(model, "orders", "envelope"))
    yield "no shaft speed, no rhythm view", without(model, "orders", "envelope", "rhythm")


def lead_of_winner(model: Model, table: np.ndarray, winners: np.ndarray) -> float:
    """The mean evidence for column 0 of `winners` over that for column 1."""
    evidence = np.take_along_axis(Ensemble(model).judge(table).evidence.sum(axis=1), winners, 1)
    return float(np.mean(evidence[:, 0] - evidence[:, 1]))


def trees_share(models: dict[str, Model], table: np.ndarray) -> float:
    """Of the winning class's lead over the runner-up."""
    evidence = Ensemble(models[WHOLE]).judge(table).evidence.sum(axis=1)
    winners = np.argsort(-evidence, axis=1)[:, :2]
    plain, whole = (lead_of_winner(models[name], table, winners) for name in (PLAIN_ONLY, WHOLE))
    return 1 - plain / whole


def main() -> None:
    arguments = task_parser(__doc__).parse_args()
    settings = search_settings("robust")
    rows, shares, nodes = {}, [], []
    for task, study in studies(arguments):
        material, trials = prepare_trials(study, settings)
        scores = defaultdict(list)
        for trial in trials:
            examples = material.examples.take(trial.train)
            models = dict(variants(examples, replace(settings, seed=trial.seed)))
            table, truth = material.test_table[trial.test], study.test.labels[trial.test]
            for name, model in models.items():
                predicted = np.array(model.labels)[Ensemble(model).judge(table).classes]
                scores[name].append(balanced_accuracy_score(truth, predicted))
            shares.append(trees_share(models, table))
            nodes += [len(view.tree) for view in models[WHOLE].views]
        rows[task] = {name: float(np.mean(runs)) for name, runs in scores.items()}
    by_task = with_mean(rows)
    print_table("", {name: {task: by_task[task][name] for task in by_task} for name in scores})
    print(f"\nTrees have {np.mean(nodes):.1f} nodes on average.")
    print(f"They supply {np.mean(shares):.0%} of the winner's lead over the runner-up.")


if __name__ == "__main__":
    main()
