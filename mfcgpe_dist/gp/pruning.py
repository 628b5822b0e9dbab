"""The trees that are one step simpler than a given one."""

from collections.abc import Iterator
from typing import NamedTuple

from mfcgpe_dist.gp.primitives import FC2, FCM_FEATURE, FCM_VECTOR, FIRST_INPUT
from mfcgpe_dist.gp.trees import arity


class Cut(NamedTuple):
    tree: list[int]  # what is left
    lost: tuple[int, ...]  # names the cut, whatever becomes of the rest of the tree


def simpler_trees(tree: list[int]) -> Iterator[Cut]:
    """Each way to drop one constructed feature, or to replace an operator by one of its inputs."""
    ends = _subtree_ends(tree)
    for start, code in enumerate(tree):
        at, end = start + 1, ends[start]
        if at == end or code == FC2:
            continue
        if code > FCM_VECTOR:
            choices = []
            while at < end:
                kept = tree[at : ends[at]]
                choices.append((kept, tree[start:at] + tree[ends[at] : end] + kept))
                at = ends[at]
        else:
            first, second = tree[at : ends[at]], tree[ends[at] : end]
            choices = [(first, second)] + [(second, first)] * (code == FCM_VECTOR)
            # A pair that loses a feature is no vector any more, so its parent changes too.
            joined = FC2 if code == FCM_FEATURE else FCM_FEATURE
            for begin, pair, other in ((at, first, second), (ends[at], second, first)):
                if pair[0] == FC2:
                    split = ends[begin + 1] - begin
                    left, right = pair[1:split], pair[split:]
                    choices += [([joined, *other, *left], right), ([joined, *other, *right], left)]
        for kept, lost in choices:
            yield Cut(tree[:start] + kept + tree[end:], tuple(lost))


def _subtree_ends(tree: list[int]) -> list[int]:
    ends = list(range(1, len(tree) + 1))
    for start in range(len(tree) - 1, -1, -1):
        if 0 <= tree[start] < FIRST_INPUT:
            for _ in range(arity(tree[start])):
                ends[start] = ends[ends[start]]
    return ends
