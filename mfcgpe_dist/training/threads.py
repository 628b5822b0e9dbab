"""Working through recordings on several cores, a few at a time."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from mfcgpe_dist.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")
Tick = Callable[[int, int], None]  # done, total

_MAX_THREADS = 8
_BYTES_AT_ONCE = 128 << 20  # a larger file is worked on alone, so memory follows the largest


def each_file(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    paths: Sequence[Path],
    tick: Tick | None = None,
) -> Iterator[Result | InputError]:
    """`function` of each item, in order. Bad input is yielded, so that the rest can go on."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    threads = min(_MAX_THREADS, cores or 1)
    running: deque[tuple[Future, int]] = deque()
    done = 0

    def attempt(item: Item) -> Result | InputError:
        try:
            return function(item)
        except InputError as error:
            return InputError(str(error))  # without the traceback, which holds the signal

    def oldest() -> Result | InputError:
        nonlocal done
        result = running.popleft()[0].result()
        done += 1
        if tick:
            tick(done, len(items))
        return result

    with ThreadPoolExecutor(threads) as pool:
        for item, path in zip(items, paths, strict=True):
            size = os.path.getsize(path) if os.path.isfile(path) else 0
            while running and (
                len(running) >= 2 * threads or size + sum(s for _, s in running) > _BYTES_AT_ONCE
            ):
                yield oldest()
            running.append((pool.submit(attempt, item), size))
        while running:
            yield oldest()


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
