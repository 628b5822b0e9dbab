"""A search's state in a checkpoint, and back."""

import hashlib
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from mfcgpe_dist.fitness.objective import WORST
from mfcgpe_dist.gp.primitives import FIRST_INPUT, PRIMITIVES
from mfcgpe_dist.gp.trees import Trees, parse
from mfcgpe_dist.gp.variation import Rules
from mfcgpe_dist.search.history import RECORD
from mfcgpe_dist.search.island import Island, State
from mfcgpe_dist.search.problem import Problem
from mfcgpe_dist.search.store import Store

FILE_NAME = "search.checkpoint"
# These say only where a search ends, so a later run may change them and go on.
_FREE_SETTINGS = ("generations", "time_limit")


class _Saved(msgspec.Struct):
    generation: Annotated[int, msgspec.Meta(ge=0)]
    seconds: float
    nodes: bytes  # the codes of all trees, end to end
    lengths: bytes
    fitness: bytes
    history: bytes


class SearchCheckpoint(Store):
    def __init__(self, folder: Path, problem: Problem) -> None:
        super().__init__(Path(folder) / FILE_NAME, _identity(problem))
        self._problem = problem

    def resume(self) -> State | None:
        saved = self.load(_Saved)
        if saved is None:
            return None
        if self.format == 1:
            saved.nodes = _renumbered(saved.nodes)
        wanted = self._problem.settings.generations
        if saved.generation > wanted:
            raise self.refusal(
                f"has reached generation {saved.generation}, but generations is now {wanted}"
            )
        try:
            return _unpack(saved, self._problem)
        except ValueError as error:
            raise self.refusal(f"is damaged ({error})") from error

    def keep(self, state: State) -> None:
        self.offer(lambda: _pack(state))


def _identity(problem: Problem) -> dict[str, str]:
    settings = msgspec.structs.asdict(problem.settings)
    digests = " ".join(view.objective.digest() for view in problem.views)
    return {
        **{name: str(value) for name, value in settings.items() if name not in _FREE_SETTINGS},
        "the list of views": ", ".join(view.name for view in problem.views),
        "the hash of the training data and fitness": hashlib.sha256(digests.encode()).hexdigest(),
    }


def _renumbered(nodes: bytes) -> bytes:
    """Format 1 numbered twelve primitives in the table's order, and then the inputs."""
    old = np.frombuffer(nodes, np.int16)
    operators = np.array(list(PRIMITIVES))[old.clip(0, 11)]
    return np.where(old < 12, operators, old - 12 + FIRST_INPUT).astype(np.int16).tobytes()


def _in_use(trees: Trees) -> np.ndarray:
    return np.arange(trees.codes.shape[1]) < trees.lengths[:, None]


def _pack(state: State) -> _Saved:
    columns: tuple[Any, ...] = (
        [island.trees.codes[_in_use(island.trees)] for island in state.islands],
        [island.trees.lengths for island in state.islands],
        [island.fitness for island in state.islands],
        state.history,
    )
    return _Saved(state.generation, state.seconds, *(b"".join(column) for column in columns))


def _unpack(saved: _Saved, problem: Problem) -> State:
    empty = State.empty(problem).islands
    shape = (len(empty), problem.settings.population)
    lengths = np.frombuffer(saved.lengths, np.int64).reshape(shape)
    fitness = np.frombuffer(saved.fitness, np.float64).reshape(shape).copy()
    nodes = np.split(np.frombuffer(saved.nodes, np.int16), lengths.sum(axis=1).cumsum()[:-1])
    history = np.frombuffer(saved.history, RECORD).reshape((saved.generation + 1) * len(empty))
    if not (0 <= saved.seconds < np.inf and _plausible(fitness)):
        raise ValueError("it holds impossible numbers")
    _check_history(history, empty)
    islands = []
    for row, island in enumerate(empty):
        rules = problem.views[island.view].rules
        trees = Trees.empty(shape[1], rules.max_nodes)
        trees.lengths[:] = lengths[row]
        trees.codes[_in_use(trees)] = nodes[row]
        _check_trees(trees, rules)
        islands.append(Island(island.view, island.index, saved.generation, trees, fitness[row]))
    return State(islands, (history,), saved.seconds)


def _plausible(numbers: np.ndarray) -> bool:
    return bool(((np.abs(numbers) < 1e300) | (numbers == WORST)).all())


def _check_history(history: np.ndarray, islands: list[Island]) -> None:
    table = history.reshape(-1, len(islands))
    expected = {
        "view": [island.view for island in islands],
        "island": [island.index for island in islands],
        "generation": np.arange(len(table))[:, None],
    }
    in_order = all((table[name] == values).all() for name, values in expected.items())
    if not (in_order and all(_plausible(history[name]) for name in RECORD.names or ())):
        raise ValueError("its history is not a search's")


def _check_trees(trees: Trees, rules: Rules) -> None:
    """The kernels trust their trees, and a malformed one would crash the process."""
    codes, lengths = trees
    if codes.max() >= FIRST_INPUT + rules.inputs or lengths.max() > rules.max_nodes:
        raise ValueError("a tree does not fit its view")
    for tree in {tuple(trees.tree(row).tolist()) for row in range(len(lengths))}:
        if parse(tree).output != rules.root:
            raise ValueError("a tree has the wrong type")
