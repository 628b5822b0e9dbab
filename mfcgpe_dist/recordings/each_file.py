"""Working through recordings on several cores, a few at a time."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.threads import in_threads

Item = TypeVar("Item")
Result = TypeVar("Result")
Tick = Callable[[int, int], None]  # done, total


def each_file(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    paths: Sequence[Path],
    tick: Tick | None = None,
) -> Iterator[Result | InputError]:
    """`function` of each item, in order. Bad input is yielded, so that the rest can go on."""

    def attempt(item: Item) -> Result | InputError:
        try:
            return function(item)
        except InputError as error:
            return type(error)(str(error))  # without the traceback, which holds the signal

    sizes = (os.path.getsize(path) if os.path.isfile(path) else 0 for path in paths)
    for done, result in enumerate(in_threads(attempt, zip(items, sizes, strict=True)), 1):
        if tick:
            tick(done, len(items))
        yield result


def all_files(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    paths: Sequence[Path],
    tick: Tick | None = None,
) -> list[Result]:
    """As `each_file`, but raises one error that lists every unusable file."""
    results = list(each_file(function, items, paths, tick))
    errors = [str(result) for result in results if isinstance(result, InputError)]
    if len(errors) > 1:
        errors.insert(0, f"{len(errors)} of the {len(items)} recordings cannot be used:")
    if errors:
        raise InputError("\n  ".join(errors))
    return [result for result in results if not isinstance(result, InputError)]
