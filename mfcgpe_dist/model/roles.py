"""How each kind of view takes part in the vote. docs/robust.md explains the numbers."""

from typing import NamedTuple

from mfcgpe_dist.model.model import Exemplars, Frame
from mfcgpe_dist.views.catalog import views_of


class Role(NamedTuple):
    weight: float  # of a unit of squared distance in the plain features
    reach: float  # the squared distance up to which the view is wholly familiar with a window
    tree_weight: float
    exemplars: Exemplars
    limit: float  # a window is strange at this many times its class's usual distance
    one_unit: bool  # whether the plain features are alike enough to share a scale


BAND_ROLE = Role(0.9, 1.2, 0.4, "smoothed", 1.7, one_unit=True)
FAULT_ROLE = Role(0.07, 30.0, 0.6, "copies", 3.0, one_unit=True)
ANY_ROLE = Role(0.5, 2.0, 1.5, "windows", 3.0, one_unit=False)
PAPER_ROLE = Role(0.0, 1.0, 1.0, "windows", 1.7, one_unit=False)
TREE_REACH = 0.7

_ROBUST_ROLES = {
    "bands": BAND_ROLE,
    "impacts": Role(0.07, 3.0, 0.4, "copies", 2.0, one_unit=True),
    "rhythm": Role(0.13, 8.0, 0.6, "copies", 2.0, one_unit=True),
    "orders": Role(0.16, 8.0, 0.8, "copies", 2.0, one_unit=True),
    "envelope": FAULT_ROLE,
}


def role_of(columns: list[int], preset: str, frame: Frame | None) -> Role:
    """A built-in view is known by its columns, whatever the user calls it."""
    if preset == "paper":
        return PAPER_ROLE
    built_in = views_of(preset) if frame else {}
    return next((_ROBUST_ROLES[name] for name in built_in if built_in[name] == columns), ANY_ROLE)
