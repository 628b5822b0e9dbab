"""A view's strongly typed grammar as a DEAP primitive set, and its trees as DEAP's."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from deap import gp

from mfcgpe_dist.gp.operators import (
    ARITHMETIC,
    CODES,
    FEATURE,
    FIRST_INPUT,
    OPERATORS,
    VECTOR,
    apply,
)
from mfcgpe_dist.gp.variation import Rules
from mfcgpe_dist.settings import SearchSettings


class Feature:
    """The type of one value for each window."""


class Vector:
    """The type of several features side by side."""


_TYPES = {FEATURE: Feature, VECTOR: Vector}


def _collect(*parts: np.ndarray | list[np.ndarray]) -> list[np.ndarray]:
    return [column for part in parts for column in (part if isinstance(part, list) else [part])]


def _elementwise(code: int, a: np.ndarray, b: np.ndarray | float = 0.0) -> np.ndarray:
    return np.vectorize(apply, otypes=[float])(code, a, b)


class Grammar:
    """`primitives` works with `deap.gp.compile`, which takes one argument for each input."""

    def __init__(self, inputs: int, settings: SearchSettings) -> None:
        self._settings = settings
        self._root = FEATURE if settings.single_feature else VECTOR
        self.primitives = gp.PrimitiveSetTyped("view", [Feature] * inputs, _TYPES[self._root], "x")
        for code, operator in enumerate(OPERATORS):
            if operator.output == VECTOR or operator.name in ARITHMETIC + settings.extra_operators:
                self.primitives.addPrimitive(
                    _collect if operator.output == VECTOR else partial(_elementwise, code),
                    [_TYPES[kind] for kind in operator.inputs],
                    _TYPES[operator.output],
                    operator.name,
                )

    def rules(self) -> Rules:
        """The grammar in the form that the compiled breeding reads."""
        return Rules(
            inputs=len(self.primitives.terminals[Feature]),
            operators=sum(1 << CODES[node.name] for node in self.primitives.primitives[Feature]),
            root=self._root,
            min_initial_depth=self._settings.min_initial_depth,
            max_initial_depth=self._settings.max_initial_depth,
            max_depth=self._settings.max_depth,
            max_nodes=self._settings.max_nodes,
        )

    def tree(self, codes: Sequence[int] | np.ndarray) -> gp.PrimitiveTree:
        return gp.PrimitiveTree(
            self.primitives.terminals[Feature][code - FIRST_INPUT]
            if code >= FIRST_INPUT
            else self.primitives.mapping[OPERATORS[code].name]
            for code in codes
        )
