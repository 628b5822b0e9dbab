"""A view's strongly typed grammar as a DEAP primitive set, and its trees as DEAP's."""

from collections.abc import Iterable
from functools import cache

import numpy as np
from deap import gp

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.gp.primitives import (
    ALWAYS_USED,
    CODES,
    EXTRA_OPERATORS,
    FEATURE,
    PRIMITIVES,
    VECTOR,
    constant_code,
)
from mfcgpe_dist.gp.trees import Token, to_tokens
from mfcgpe_dist.gp.variation import BLANK, Rules
from mfcgpe_dist.settings import SearchSettings

# These rows of the table keep their tickets when unused, so that a seed gives what it always gave.
_FIXED_TICKETS = 12
_CONSTANT_STEPS = 1000


class Feature:
    """The type of one value for each window."""


class Vector:
    """The type of several features side by side."""


_TYPES = {FEATURE: Feature, VECTOR: Vector}


class Grammar:
    """`primitives` works with `deap.gp.compile`, which takes one argument for each input."""

    def __init__(self, inputs: int, settings: SearchSettings) -> None:
        for name in set(settings.extra_operators) - set(EXTRA_OPERATORS):
            raise InputError(
                f"Bad search setting: extra_operators cannot hold {name!r}. "
                f"Choose from {', '.join(EXTRA_OPERATORS)}."
            )
        self._settings = settings
        self._root = FEATURE if settings.single_feature else VECTOR
        self.primitives = gp.PrimitiveSetTyped("view", [Feature] * inputs, _TYPES[self._root], "x")
        for code, row in PRIMITIVES.items():
            if code in ALWAYS_USED or row.name in settings.extra_operators:
                types = [_TYPES[kind] for kind in row.inputs]
                self.primitives.addPrimitive(row.function, types, _TYPES[row.output], row.name)

    def rules(self) -> Rules:
        """The primitive set and the limits, in the form that the compiled breeding reads."""
        used = [CODES[node.name] for node in self.primitives.primitives[Feature]]
        fixed = list(PRIMITIVES)[:_FIXED_TICKETS]
        tickets = [code if code in used else BLANK for code in fixed]
        return Rules(
            inputs=len(self.primitives.terminals[Feature]),
            operators=np.array(tickets + [code for code in used if code not in fixed]),
            constants=_constants(self._settings.constants),
            root=self._root,
            min_initial_depth=self._settings.min_initial_depth,
            max_initial_depth=self._settings.max_initial_depth,
            max_depth=self._settings.max_depth,
            max_nodes=self._settings.max_nodes,
        )

    def tree(self, codes: Iterable[int]) -> gp.PrimitiveTree:
        return gp.PrimitiveTree(map(self._node, to_tokens(codes)))

    def _node(self, token: Token) -> gp.Primitive | gp.Terminal:
        if isinstance(token, float):
            return gp.Terminal(token, False, Feature)
        if isinstance(token, int):
            return self.primitives.terminals[Feature][token]
        return self.primitives.mapping[token]


@cache
def _constants(limits: tuple[float, float] | None) -> np.ndarray:
    values = np.linspace(*limits, _CONSTANT_STEPS + 1) if limits else np.empty(0)
    return np.array([constant_code(value) for value in values], np.int64)
