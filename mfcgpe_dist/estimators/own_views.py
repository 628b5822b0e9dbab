"""Views that are the user's own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mfcgpe_dist.compiled import Matrix
from mfcgpe_dist.errors import InputError
from mfcgpe_dist.views.view import Feature, View
from mfcgpe_dist.views.windows import Windows


def is_own(view: Any) -> bool:
    return callable(view) or isinstance(view, View)


def own_views(views: Mapping[str, Any] | None, rows: Matrix) -> tuple[View, ...]:
    """Each function becomes a `View`. It is tried on `rows` to count its features."""
    if views is not None and not isinstance(views, Mapping):
        raise InputError("views must be a dict, with each view's name as its key.")
    given = {str(name): view for name, view in (views or {}).items() if is_own(view)}
    return tuple(_as_view(name, view, rows) for name, view in given.items())


def _as_view(name: str, view: Any, rows: Matrix) -> View:
    if isinstance(view, View):
        return replace(view, name=name)
    width = _Checked(name, view).on(rows).shape[1]
    features = (Feature(f"{name}_{number}", f"{name}_{number}") for number in range(width))
    return View(name, tuple(features), _Checked(name, view, width), altered=False)


@dataclass(frozen=True)
class _Checked:
    name: str
    function: Callable[[Matrix], Any]
    width: int | None = None

    def __call__(self, windows: Windows) -> Matrix:
        return self.on(windows.samples)

    def on(self, rows: Matrix) -> Matrix:
        block = np.asarray(self.function(rows.copy()), np.float64)
        block = block[:, None] if block.ndim == 1 else block
        if block.ndim != 2 or len(block) != len(rows) or not block.size:
            raise InputError(
                f"The view {self.name!r} returned an array of shape {block.shape}. It gets all "
                f"{len(rows)} rows at once, and must return one row of features for each."
            )
        if block.shape[1] != (self.width or block.shape[1]):
            raise InputError(f"The view {self.name!r} returned another number of columns before.")
        # A flat or missing window casts no vote, whatever is made of it.
        if not np.isfinite(block[np.ptp(rows, axis=1) > 0]).all():
            raise InputError(f"The view {self.name!r} returned NaN or infinity. It must be finite.")
        return block
