"""Running a tree: a stack machine over whole columns."""

import numpy as np

from mfcgpe_dist.compiled import Ints, Matrix, portable
from mfcgpe_dist.gp.operators import ADD, DIV, FIRST_INPUT, FIRST_UNARY, MUL, SUB, apply


@portable
def _apply_rows(code: int, work: Matrix, a: int, b: int, out: int) -> None:
    # With the operator fixed outside it, each loop becomes vector code.
    count = len(work[out])
    if code == ADD:
        for i in range(count):
            work[out, i] = apply(ADD, work[a, i], work[b, i])
    elif code == SUB:
        for i in range(count):
            work[out, i] = apply(SUB, work[a, i], work[b, i])
    elif code == MUL:
        for i in range(count):
            work[out, i] = apply(MUL, work[a, i], work[b, i])
    elif code == DIV:
        for i in range(count):
            work[out, i] = apply(DIV, work[a, i], work[b, i])
    else:
        for i in range(count):
            work[out, i] = apply(code, work[a, i], work[b, i])


@portable
def run_tree(tree: Ints, work: Matrix, inputs: int, stack: Ints) -> int:
    """Construct a tree's features, and return how many there are.

    The first `inputs` rows of `work` hold the view's features, one sample a column; one further
    row for each node is scratch. Afterwards `stack` holds the rows of the constructed features,
    last first. FC2 and FCm only collect features, so leaving them on the stack does their work.
    """
    top = 0
    free = inputs
    for position in range(len(tree) - 1, -1, -1):
        code = tree[position]
        if code >= FIRST_INPUT:
            stack[top] = code - FIRST_INPUT
            top += 1
        elif code >= ADD:
            first = stack[top - 1]
            if code < FIRST_UNARY:
                top -= 1
            _apply_rows(code, work, first, stack[top - 1], free)
            stack[top - 1] = free
            free += 1
    return top


def construct(tree: Ints, table: Matrix) -> Matrix:
    """A tree's unscaled features, one row for each row of the view's `table`."""
    inputs = table.shape[1]
    work = np.empty((inputs + len(tree), len(table)))
    work[:inputs] = table.T
    stack = np.empty(len(tree), np.int64)
    count = run_tree(np.array(tree, np.int16), work, inputs, stack)
    return work[stack[:count][::-1]].T
