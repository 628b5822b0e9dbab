"""The trees that are one step simpler than a given one."""

from collections.abc import Iterator
from typing import NamedTuple

from mfcgpe_dist.gp.operators import FC2, FCM_FEATURE, FCM_VECTOR, FIRST_INPUT, OPERATORS


class Cut(NamedTuple):
    tree: list[int]  # what is left
    lost: tuple[int, ...]  # names the cut, whatever becomes of the rest of the tree


def simpler_trees(tree: list[int]) -> Iterator[Cut]:
    """Each way to drop one constructed feature, or to replace an operator by one of its inputs."""
    ends = _subtree_ends(tree)
    for start, code in enumerate(tree):
        if code >= FIRST_INPUT or code == FC2:
            continue
        first, second = tree[start + 1 : ends[start + 1]], tree[ends[start + 1] : ends[start]]
        choices = [(first, second)]
        if second and code != FCM_FEATURE:
            choices.append((second, first))
        if code > FCM_VECTOR:
            choices = [(kept, [code, *lost, *kept]) for kept, lost in choices]
        else:
            # A pair that loses a feature is no vector any more, so its parent changes too.
            joined = FC2 if code == FCM_FEATURE else FCM_FEATURE
            for pair, other in ((first, second), (second, first)):
                if pair[0] == FC2:
                    split = _subtree_ends(pair)[1]
                    left, right = pair[1:split], pair[split:]
                    choices += [([joined, *other, *left], right), ([joined, *other, *right], left)]
        for kept, lost in choices:
            yield Cut(tree[:start] + kept + tree[ends[start] :], tuple(lost))


def _subtree_ends(tree: list[int]) -> list[int]:
    ends = [0] * len(tree)
    for start in range(len(tree) - 1, -1, -1):
        end = start + 1
        if tree[start] < FIRST_INPUT:
            for _ in OPERATORS[tree[start]].inputs:
                end = ends[end]
        ends[start] = end
    return ends
