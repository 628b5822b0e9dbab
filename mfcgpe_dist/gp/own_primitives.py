"""A user's own primitives: taken from a DEAP primitive set, tried out, and put to use."""

import hashlib
import keyword
import logging
import math
import re
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any, Literal, get_args

import numpy as np

from mfcgpe_dist.compiled import Floats
from mfcgpe_dist.errors import InputError
from mfcgpe_dist.gp.own_calls import ADDRESSES, CompiledCall, PythonCall
from mfcgpe_dist.gp.primitives import (
    ALWAYS_USED,
    BLOCK_SIZE,
    BUILT_IN_A_BLOCK,
    CODES,
    FEATURE,
    MAX_ARITY,
    PRIMITIVES,
    Primitive,
)
from mfcgpe_dist.gp.running import construct
from mfcgpe_dist.gp.trees import from_tokens

# Both signs, many sizes, zeros and ties.
_PROBE = np.vstack(
    [
        np.random.default_rng(0).normal(size=(48, MAX_ARITY)) * np.logspace(-2, 2, 48)[:, None],
        np.random.default_rng(1).integers(-1, 3, (48, MAX_ARITY)),
    ]
)
_ONE_SET_AT_A_TIME = threading.RLock()
_compile = lru_cache(maxsize=64)(CompiledCall)
_log = logging.getLogger(__name__)

Taking = Literal["values", "columns"]


@dataclass(frozen=True)
class OwnPrimitive:
    name: str
    code: int
    function: Callable
    takes: Taking
    compiled: Taking | None = None  # settled once, because numba and numpy may round differently

    @property
    def row(self) -> Primitive:
        return Primitive(
            self.name, (FEATURE,) * (self.code // BLOCK_SIZE), FEATURE, self.on_columns
        )

    def on_columns(self, *columns: Floats) -> Floats:
        return _evaluate(self.function, self.takes, *columns)

    def call(self) -> CompiledCall | PythonCall:
        if self.compiled:
            return _compile(self.function, self.row.arity, self.compiled == "values")
        return PythonCall(self.on_columns, self.row.arity)


@dataclass(frozen=True)
class OwnPrimitives:
    """They pickle with cloudpickle. Trees that hold them are read or run within `in_use`."""

    members: tuple[OwnPrimitive, ...] = ()

    def __getstate__(self) -> dict[str, Any]:
        return {"members": self.members}

    @cached_property
    def _calls(self) -> list[CompiledCall | PythonCall]:
        return [member.call() for member in self.members]

    def in_use(self) -> AbstractContextManager:
        """Add them to the table of primitives for a while. Raises what one of them raised."""
        return self._installed() if self.members else nullcontext()

    @contextmanager
    def _installed(self) -> Iterator[None]:
        with _ONE_SET_AT_A_TIME:
            calls, primitives, codes = self._calls, dict(PRIMITIVES), dict(CODES)
            addresses = ADDRESSES.copy()
            try:
                for member, call in zip(self.members, calls, strict=True):
                    PRIMITIVES[member.code], CODES[member.name] = member.row, member.code
                    ADDRESSES[member.code] = call.address
                yield
            finally:
                ADDRESSES[:] = addresses
                _restore(PRIMITIVES, primitives)
                _restore(CODES, codes)
                self._raise_failure()

    def _raise_failure(self) -> None:
        for member, call in zip(self.members, self._calls, strict=True):
            if failure := call.failure:
                del self.__dict__["_calls"]
                failure.add_note(f"This happened in the primitive {member.name!r}.")
                raise failure

    def digest(self) -> str:
        """A pickle differs from process to process, so a function is known by what it returns."""
        return ", ".join(
            f"{each.name} ({_hash(each.on_columns(*_PROBE.T[: each.row.arity]))})"
            for each in self.members
        )


NO_PRIMITIVES = OwnPrimitives()


def own_primitives(primitive_set: Any, extra_operators: tuple[str, ...] = ()) -> OwnPrimitives:
    """The primitives of a DEAP set, or of None. Those that repeat ours are left to ours."""
    if primitive_set is None:
        return NO_PRIMITIVES
    members: list[OwnPrimitive] = []
    for name, arity, function in _functions_in(primitive_set):
        takes, expected = _try_out(name, arity, function)
        if CODES.get(name) in ALWAYS_USED or name in extra_operators:
            ours = PRIMITIVES[CODES[name]]
            if ours.inputs == (FEATURE,) * arity and _agree(_values_of(name, arity), expected):
                continue
            raise InputError(f"A different operator is already called {name!r}. Rename yours.")
        code = BLOCK_SIZE * arity + BUILT_IN_A_BLOCK
        code += sum(member.row.arity == arity for member in members)
        if code // BLOCK_SIZE > arity:
            most = BLOCK_SIZE - BUILT_IN_A_BLOCK
            raise InputError(f"At most {most} of your primitives may take {arity} arguments.")
        members.append(_fastest(OwnPrimitive(name, code, function, takes), expected))
    return OwnPrimitives(tuple(members))


def _functions_in(primitive_set: Any) -> Iterator[tuple[str, int, Callable]]:
    from deap import gp

    if not isinstance(primitive_set, gp.PrimitiveSetTyped):
        raise InputError("`primitives` must be a deap.gp.PrimitiveSet, with your functions added.")
    for name, node in primitive_set.mapping.items():
        if name in primitive_set.arguments:
            continue
        if not isinstance(node, gp.Primitive):
            raise InputError(
                f"The terminal {name!r} cannot join the trees, whose leaves are a view's inputs. "
                "For constants, give the search setting `constants` a range."
            )
        if not name.isidentifier() or keyword.iskeyword(name) or re.fullmatch(r"(x|ARG)\d+", name):
            raise InputError(f"{name!r} cannot name a primitive. Give addPrimitive another `name`.")
        if not 1 <= node.arity <= MAX_ARITY or set(node.args) != {node.ret}:
            raise InputError(
                f"The primitive {name!r} must take 1 to {MAX_ARITY} numbers and return one, "
                "all of one type."
            )
        yield name, node.arity, primitive_set.context.get(name)


def _try_out(name: str, arity: int, function: Callable) -> tuple[Taking, Floats]:
    """Whether a function is written for whole columns or for single values, and what it gives."""
    probe = _PROBE.T[:arity]
    results: dict[Taking, Floats] = {}
    takes: Taking
    for takes in get_args(Taking):
        try:
            results[takes] = _evaluate(function, takes, *probe)
        except Exception as error:
            if takes == "columns" and not np.isfinite(results.get("values", math.nan)).any():
                raise InputError(f"The primitive {name!r} fails on numbers: {error!r}.") from error
    takes = "columns" if "columns" in results else "values"
    parts = [_evaluate(function, takes, *part) for part in np.split(probe, [1, 7, 40], axis=1)]
    if not _agree(np.concatenate(parts), results[takes]):
        raise InputError(
            f"The primitive {name!r} gives a sample another value among other samples, or at "
            "another time. It must work on each sample alone, as it will in a prediction."
        )
    # One that catches a ZeroDivisionError, as DEAP's examples do, protects only single values.
    if "values" in results and not _agree(results[takes], results["values"]):
        takes = "values"
    return takes, results[takes]


def _fastest(plain: OwnPrimitive, expected: Floats) -> OwnPrimitive:
    for takes in get_args(Taking):
        compiled = replace(plain, compiled=takes)
        # What numba cannot compile, it refuses with errors of many kinds.
        with suppress(Exception), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with OwnPrimitives((compiled,)).in_use():
                if _agree(_values_of(plain.name, plain.row.arity), expected):
                    return compiled
    _log.info("numba cannot compile the primitive %r, so it runs in Python.", plain.name)
    return plain


def _evaluate(function: Callable, takes: Taking, *columns: Floats) -> Floats:
    arguments = [np.array(column, float) for column in np.broadcast_arrays(*columns)]
    with np.errstate(all="ignore"):
        if takes == "values":
            return np.vectorize(partial(_value, function), otypes=[float])(*arguments)
        return np.asarray(function(*arguments), float).reshape(arguments[0].shape)


def _value(function: Callable, *values: float) -> float:
    try:
        return float(function(*values))
    except (ArithmeticError, ValueError):  # outside its domain
        return math.nan


def _values_of(name: str, arity: int) -> Floats:
    return construct(np.array(from_tokens([name, *range(arity)])), _PROBE)[:, 0]


def _agree(values: Floats, expected: Floats) -> bool:
    finite = np.isfinite(expected)
    return np.allclose(values[finite], expected[finite], rtol=1e-9, atol=1e-12)


def _restore(table: dict, before: dict) -> None:
    table.update(before)
    for key in table.keys() - before.keys():
        del table[key]


def _hash(values: Floats) -> str:
    return hashlib.sha256(" ".join(f"{value:.9g}" for value in values).encode()).hexdigest()[:8]
