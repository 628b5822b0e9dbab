"""The trees that are one step simpler than a given one."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from mfcgpe_dist.gp.primitives import FC2, FCM_FEATURE, FCM_VECTOR
from mfcgpe_dist.gp.trees import arity


class Cut(NamedTuple):
    tree: list[int]  # what is left
    lost: tuple[int, ...]  # names the cut, whatever becomes of the rest of the tree


def simpler_trees(tree: list[int]) -> Iterator[Cut]:
    """Each way to drop one constructed feature, or to replace an operator by one of its inputs."""
    ends = _subtree_ends(tree)
    for start, code in enumerate(tree):
        if not arity(code) or code == FC2:
            continue
        arguments, at = [], start + 1
        while at < ends[start]:
            arguments.append(tree[at : ends[at]])
            at = ends[at]
        if code > FCM_VECTOR:
            choices = [
                (kept, [code, *chain(*arguments[:place], *arguments[place + 1 :]), *kept])
                for place, kept in enumerate(arguments)
            ]
        else:
            first, second = arguments
            choices = [(first, second)] + [(second, first)] * (code == FCM_VECTOR)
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
        for _ in range(arity(tree[start])):
            end = ends[end]
        ends[start] = end
    return ends
