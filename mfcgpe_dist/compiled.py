"""How this package compiles its loops.

There is no `fastmath`: sums keep their written order, so every processor gives the same bits.
"""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

Floats: TypeAlias = np.ndarray  # float64, one dimension
Ints: TypeAlias = np.ndarray  # integers, one dimension
Matrix: TypeAlias = np.ndarray  # float64, two dimensions, C order

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile on first call, and keep the machine code on disk."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # neither the package's folder nor the user's cache is writable
        return numba.njit(**_OPTIONS)(function)


def portable(function: Function) -> Function:
    """A kernel whose source also becomes the exported Python and C predictors.

    It may use `int`, `float` and `bool` values; `Floats`, `Ints` and `Matrix` arguments, with
    `len`, indexing and slicing; `for ... in range`, `while`, `if`; `math`, `min`, `max`, `abs`;
    numeric module constants; and other portable functions. It allocates nothing, returns at most
    one number, and never divides by zero or leaves a `math` function's domain.
    """
    return kernel(function)
