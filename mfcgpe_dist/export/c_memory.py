"""Where a C predictor's arrays lie, and the initialisers of the values that refer to them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mfcgpe_dist.export.c_expressions import local_name
from mfcgpe_dist.export.literals import c_number


def initialiser(value: Any, place: Callable[[np.ndarray], str]) -> str:
    """Of a number, an array or a record. `place` gives a pointer to an array's elements."""
    if isinstance(value, np.ndarray):
        return f"{{{', '.join([place(value), *map(str, value.shape)])}}}"
    if isinstance(value, tuple):
        fields = (
            f"    .{local_name(name)} = {initialiser(each, place)},".replace("\n", "\n    ")
            for name, each in value._asdict().items()  # type: ignore[attr-defined]
        )
        return "\n".join(["{", *fields, "}"])
    return c_number(np.asarray(value).item())


def element_type(array: np.ndarray) -> str:
    return "double" if array.dtype.kind == "f" else "Int"


class Flash:
    """The constant arrays. Those that are equal are kept once."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[str, bytes], int] = {}
        self.arrays: list[np.ndarray] = []

    def place(self, array: np.ndarray) -> str:
        number = self._numbers.setdefault((array.dtype.str, array.tobytes()), len(self.arrays))
        if number == len(self.arrays):
            self.arrays.append(array)
        return f"({element_type(array)} *)MODEL_{number}"


class Scratch:
    """Arrays end to end in the workspace: a pool for each type, as C lets no two types overlap."""

    def __init__(self) -> None:
        self.used = {"double": 0, "Int": 0}

    def place(self, array: np.ndarray) -> str:
        kind = element_type(array)
        self.used[kind] += array.size
        return f"work->{kind.lower()}s + {self.used[kind] - array.size}"
