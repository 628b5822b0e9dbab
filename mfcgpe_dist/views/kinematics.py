"""The shaft speed and fault orders of each window, and the orders from a bearing's geometry."""

import math
from typing import Any

import numpy as np

from mfcgpe_dist.errors import InputError

ORDERS = ("bpfi", "bpfo", "bsf", "ftf")
KINEMATICS = ("rpm", *ORDERS)
_GAPS, _USUAL_GAP = (0.5, 1.55), 0.92


def fault_orders(
    balls: int, ball_diameter: float, pitch_diameter: float, contact_angle: float = 0.0
) -> dict[str, float]:
    """`bpfi`, `bpfo`, `bsf` and `ftf` as multiples of the shaft speed, for a fixed outer race.

    The diameters share any one unit, and the angle is in degrees.
    """
    if not (balls >= 3 and float(balls).is_integer()):
        raise InputError(f"A bearing has a whole number of balls, 3 or more, not {balls:g}.")
    if not 0 < ball_diameter < pitch_diameter < math.inf:
        raise InputError("The ball diameter must be above 0 and below the pitch diameter.")
    if not 0 <= contact_angle <= 90:
        raise InputError(f"The contact angle must be 0 to 90 degrees, not {contact_angle:g}.")
    ratio = ball_diameter / pitch_diameter * math.cos(math.radians(contact_angle))
    return {
        "bpfi": balls / 2 * (1 + ratio),
        "bpfo": balls / 2 * (1 - ratio),
        "bsf": pitch_diameter / (2 * ball_diameter) * (1 - ratio**2),
        "ftf": (1 - ratio) / 2,
    }


def kinematics_table(windows: int, **values: Any) -> np.ndarray:
    """A row of `KINEMATICS` for each window, from one value or one a window. NaN is unknown."""
    table = np.full((windows, len(KINEMATICS)), np.nan)
    for column, name in enumerate(KINEMATICS):
        if values.get(name) is None:
            continue
        try:
            table[:, column] = values[name]
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{name} must be one number, or one for each of the {windows} windows."
            ) from error
        if (table[:, column] <= 0).any() or np.isinf(table[:, column]).any():
            raise InputError(f"{name} must be above 0 and finite. Leave it out where not known.")
    return table


def with_defaults(given: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """The orders are those of one bearing, so giving any of them sets all the defaults aside."""
    given = {name: value for name, value in given.items() if value is not None}
    kept = {"rpm"} if given.keys() & set(ORDERS) else KINEMATICS
    return {name: value for name, value in defaults.items() if name in kept} | given


def shared_orders(table: np.ndarray) -> dict[str, Any]:
    """The fault orders that are known and the same in every row."""
    columns = zip(ORDERS, table.T[1:], strict=True)
    return {
        name: float(cells[0]) for name, cells in columns if len(cells) and all(cells == cells[0])
    }


def distinct_bearings(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One row for each set of fault orders, and which of those each row has."""
    orders = np.ascontiguousarray(table[:, 1:])
    as_bytes = orders.view(f"V{orders.itemsize * len(ORDERS)}")[:, 0]  # so that NaN equals NaN
    _, first, bearing_of = np.unique(as_bytes, return_index=True, return_inverse=True)
    return table[first], bearing_of


def with_default_orders(table: np.ndarray, orders: dict[str, float | None]) -> np.ndarray:
    """A window that gives no fault order at all is taken to be of the bearing with `orders`."""
    table[np.isnan(table[:, 1:]).all(axis=1), 1:] = kinematics_table(1, **orders)[0, 1:]
    return table


def likely_orders(balls: int, family: float | None) -> tuple[dict[str, float], bool]:
    """The orders from the number of balls alone, and whether the order `family` fixed them.

    The races' orders lie to either side of half that number, by much the same in any bearing.
    """
    gap = abs(family - balls / 2) if family else math.nan
    fitted = _GAPS[0] <= gap <= min(_GAPS[1], balls / 5)
    return fault_orders(balls, 2 * (gap if fitted else _USUAL_GAP), balls), fitted
