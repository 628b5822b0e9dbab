"""What a primitive of one's own, or another selection, costs in the paper's search.

python benchmarks/extensions.py
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from deap import gp
from side_by_side import FS, duration, print_markdown, seconds_each, ten_classes

from mfcgpe_dist import MultiViewGPClassifier, ViewFeatures


def own(function: Callable) -> dict[str, Any]:
    primitives = gp.PrimitiveSet("mine", 0)
    primitives.addPrimitive(function, 2, name="larger")
    return {"primitives": primitives}


def main() -> None:
    windows, labels = ten_classes(20, 2048)
    table = ViewFeatures(FS, preset="paper").fit_transform(windows)
    variants = {
        "the built-in max": {"extra_operators": ["max"]},
        "the same as one's own, compiled": own(np.maximum),
        "the same as one's own, in Python": own(lambda a, b: np.max([a, b], axis=0)),
        "lexicase": {"extra_operators": ["max"], "config": {"selection": "lexicase"}},
        "nsga2": {"extra_operators": ["max"], "config": {"selection": "nsga2"}},
    }
    models = [
        MultiViewGPClassifier(preset="paper", backend="local", generations=200, **parameters)
        for parameters in variants.values()
    ]
    rivals = [lambda model=model: model.fit(table, labels).evaluations_ for model in models]
    seconds = seconds_each(*rivals, rounds=5)
    rows = zip(variants, seconds, strict=True)
    print_markdown(
        ["search", "an evaluation", "ratio"],
        [(name, duration(each), f"{each / seconds[0]:.2f}") for name, each in rows],
    )


if __name__ == "__main__":
    main()
