"""Views that are the user's own functions."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mfcgpe_dist.compiled import Matrix
from mfcgpe_dist.data.examples import Examples
from mfcgpe_dist.errors import InputError

OwnViews = dict[str, Callable[[Matrix], Any]]


def own_views(views: Mapping[str, Any] | None) -> OwnViews:
    if views is not None and not isinstance(views, Mapping):
        raise InputError("views must be a dict, with each view's name as its key.")
    return {str(name): view for name, view in (views or {}).items() if callable(view)}


def with_own_columns(table: Matrix, views: OwnViews, rows: Matrix, width: int) -> Matrix:
    """The table with the views' columns after it. `width` is what the model expects."""
    if not views:
        return table
    table = np.hstack([table, *(_compute(name, view, rows) for name, view in views.items())])
    if table.shape[1] != width:
        raise InputError("A view of your own returned another number of columns than in `fit`.")
    return table


def with_own_views(examples: Examples, views: OwnViews, rows: Matrix) -> Examples:
    for name, view in views.items():
        block, start = _compute(name, view, rows), len(examples.features)
        names = [f"{name}_{number}" for number in range(block.shape[1])]
        copies = examples.copies
        if copies is not None:  # the user's function sees the real windows only
            copies = np.dstack([copies, np.repeat(block[:, None], copies.shape[1], axis=1)])
        examples = replace(
            examples,
            copies=copies,
            table=np.hstack([examples.table, block]),
            features=examples.features + names,
            views=examples.views | {name: list(range(start, start + len(names)))},
        )
    return examples


def _compute(name: str, view: Callable[[Matrix], Any], rows: Matrix) -> Matrix:
    block = np.asarray(view(rows.copy()), np.float64)
    block = block[:, None] if block.ndim == 1 else block
    if block.ndim != 2 or len(block) != len(rows) or not block.size:
        raise InputError(
            f"The view {name!r} returned an array of shape {block.shape}. It gets all {len(rows)} "
            "rows at once, and must return one row of features for each."
        )
    if not np.isfinite(block).all():
        raise InputError(f"The view {name!r} returned NaN or infinity. It must be finite.")
    return block
