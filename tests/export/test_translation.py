import ast
import ctypes
import importlib
import math
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mfcgpe_dist
from mfcgpe_dist.compiled import Floats, Matrix, portable
from mfcgpe_dist.export.c_file import with_library
from mfcgpe_dist.export.c_functions import translate
from mfcgpe_dist.export.literals import c_number, c_string, python_value
from mfcgpe_dist.export.python_file import plain_python
from mfcgpe_dist.export.source import Definition, NotPortable, Program, gather
from mfcgpe_dist.export.vectorising import HELPERS, vectorised
from tests.export.harness import gcc

OFFSET = -3


class Span(NamedTuple):
    long: int
    values: Floats


class Scaled(NamedTuple):
    span: Span
    gain: float


@portable
def widened(scaled: Scaled) -> Span:
    scaled.span.values[2] = scaled.gain / 4
    return Span(scaled.span.long + 1, scaled.span.values)


@portable
def corners(a: int, b: int, x: float, y: float, out: Matrix) -> None:
    """Where a word-for-word translation would differ from Python."""
    double = out[0]
    double[0] = a // b
    double[1] = a % b
    double[2] = a / b
    double[3] = min(x, y)
    double[4] = max(x, y, a)
    double[5] = len(double[a:b]) + 100 * len(double[b:]) + 10_000 * len(double[:a])
    double[6] = a - (b - OFFSET) * -(a + 1) - -b
    double[7] = 1.0 if a < b <= 4 or not (x > y and math.isfinite(x)) else abs(a) + abs(y)
    double[8] = int(a / 4) + float(b) ** 2 + 1000 * math.ceil(a / 4) + 10 * math.floor(a / 3)
    stop = b
    last = -1
    for last in range(a, stop, -2):
        stop += 1
        if last % 3 == 0:
            continue
        out[1, 0] += last
    while True:
        stop -= 5
        if stop < 0:
            break
    out[1][1] = last + 1000 * stop
    span = widened(Scaled(Span(a, out[1]), b))
    span.values[3] = span.long + len(span.values)


@pytest.fixture(scope="module")
def corners_in_c(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corners")
    entry = """void run(Int a, Int b, double x, double y, double *out)
        { mf_corners(a, b, x, y, (Matrix){out, 2, 9}); }"""
    (folder / "a.c").write_text(with_library(f"{translate(gather([corners]))}\n{entry}\n"))
    gcc("-O2", "-shared", "-fPIC", folder / "a.c", "-o", folder / "a.so", "-lm")
    run = ctypes.CDLL(str(folder / "a.so")).run
    run.argtypes = [ctypes.c_int32] * 2 + [ctypes.c_double] * 2 + [ctypes.c_void_p]
    return run


_SMALL = st.integers(-12, 12)
_FLOATS = st.sampled_from([math.nan, math.inf, -math.inf]) | st.floats()


@given(_SMALL, _SMALL.filter(bool), _FLOATS, _FLOATS)
def test_c_keeps_pythons_meaning(corners_in_c, a, b, x, y):
    expected, found = np.zeros((2, 9)), np.zeros((2, 9))
    corners.__wrapped__(a, b, x, y, expected)
    corners_in_c(a, b, x, y, found.ctypes.data)
    np.testing.assert_array_equal(found, expected)


def test_every_portable_function_translates(tmp_path):
    package, functions = Path(mfcgpe_dist.__file__).parent, []
    for path in package.rglob("*.py"):
        for node in ast.parse(path.read_text("utf-8")).body:
            if isinstance(node, ast.FunctionDef) and Definition(node).portable:
                name = ".".join(path.relative_to(package.parent).with_suffix("").parts)
                functions.append(getattr(importlib.import_module(name), node.name))
    assert len(functions) > 20
    (tmp_path / "all.c").write_text(with_library(translate(gather(functions))))
    gcc("-Wno-unused-function", "-c", tmp_path / "all.c", "-o", tmp_path / "all.o")


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("y = np.empty(3)", "outside the portable subset"),
        ("a, b = 1, 2", "outside the portable subset"),
        ("for y in x: n += 1", "outside the portable subset"),
        ("x[0] = x[1] // 2", "outside the portable subset"),
        ("x[0] = x[-1]", "counts from the end"),
        ("x[:2] = x[2:4]", "filled in a loop"),
        ("x[0] = x + 1", "Floats where float"),
        ("n = x.size", "outside the portable subset"),
        ("x.size = 1", "cannot change"),
        ("n = n / 2", "float where int"),
        ("if n: return", "int where bool"),
        ("for i in range(0, 9, n): return", "written number"),
    ],
)
def test_code_outside_the_subset_is_refused(statement, words):
    node = ast.parse(f"@portable\ndef bad(x: Floats, n: int) -> None:\n    {statement}").body[0]
    with pytest.raises(NotPortable, match=f"In bad, .*{words}"):
        translate(Program({"bad": Definition(node)}))


def test_two_modules_may_give_one_name_to_different_things(tmp_path):
    functions = []
    for limit in (1, 2):
        path = tmp_path / f"module_{limit}.py"
        inner = "def inner():\n    return LIMIT\n"
        path.write_text(f"LIMIT = {limit}\n{inner}def outer():\n    return 10 * inner()\n")
        exec(compile(path.read_text(), path, "exec"), scope := {})
        functions.append(scope["outer"])
    program = gather(functions, taken=["inner"])
    scope = dict(program.constants)
    exec("\n".join(map(plain_python, program.definitions.values())), scope)
    assert [scope[program.names[each]]() for each in functions] == [10, 20]
    assert "inner" not in scope


@pytest.mark.parametrize(
    ("body", "whole"),
    [
        ("z = x[i] - 1.0; out[i] = z * z; s += math.sqrt(abs(z))", True),
        ("out[i] += x[2 * i] * i; s = min(s, x[i])", True),
        ("s = x[i] if x[i] > s else s", True),
        ("out[i] = out[i - 1] + x[i]", False),
        ("out[i // 2] += x[i]", False),
        ("s += x[i]; out[i] = s", False),
        ("s += s * x[i]", False),
        ("s += 1.0", False),
        ("s = x[i]", False),
        ("out[i] = t; t = x[i]", False),
        ("z = x[i]; z += x[i + 1]; out[i] = z", False),
        ("out[i] = math.exp(x[i])", False),
        ("out[i] = min(x[i], x[i + 1]) - max(x[max(i - 2, 0)], 0.5)", True),
        ("out[2 * i] = x[i]; out[2 * i + 1] *= out[2 * i]", True),
        ("out[2 * i] = x[i] + out[2 * i - 2]", False),
        ("s = max(s, min(s, x[i]))", False),
        ("out[i] = record.before[i] + x[i]", True),
        ("before = record.before; out[i] = before[i] + x[i]", False),
        ("record.before[i] = x[i]; out[i] += record.step", True),
        ("record.rows[0, i] = x[i] * record.rows[0, i]", True),
        ("row = record.rows[i]; out[i] = row[0]", False),
        ("row = record.rows[i]; s += len(row) * x[i]", False),
    ],
)
@given(values=st.lists(st.floats(-50, 50) | st.just(math.nan), max_size=40))
def test_whole_array_loops_give_the_same_bits(body, whole, values):
    loop = f"for i in range(1, len(x) // 2):\n  {body}"
    source = f"def f(x, out, record):\n s = t = 0.1\n {loop}\n return s"
    rewritten = ast.unparse(vectorised(ast.parse(source).body[0]))
    assert ("all_at_once(" in rewritten) == whole
    outcomes = []
    for text in (source, rewritten):
        scope = {"math": math, "np": np} | {helper.__name__: helper for helper in HELPERS}
        exec(text, scope)
        # record.before[i] is the same memory as out[i - 1].
        memory, rows = np.ones(len(values) + 1), np.outer(np.ones(len(values)), values)
        record = SimpleNamespace(before=memory[:-1], step=0.5, rows=rows)
        outcomes.append([scope["f"](np.array(values), memory[1:], record), *memory, *rows.flat])
    np.testing.assert_array_equal(*outcomes)


@given(st.text() | st.floats() | st.integers() | st.booleans())
def test_python_literals_read_back(value):
    assert repr(eval(python_value(value))) == repr(value)


@given(st.text(), st.floats(allow_nan=False, allow_infinity=False))
def test_c_literals_read_back_and_cannot_end_a_comment(text, number):
    literal = c_string(text)
    assert ast.literal_eval(f"b{literal}").decode() == text
    assert not set(literal) & set("*/?\n")
    assert float(c_number(number)) == number
