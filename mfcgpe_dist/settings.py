"""What a search does (`SearchSettings`) and where it runs (`Execution`)."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from mfcgpe_dist.errors import InputError

MAX_NODES = 255
MAX_TREES = 100_000_000  # of one view; a search also checks them against its machine's memory

Share = Annotated[float, Meta(ge=0, le=1)]
Count = Annotated[int, Meta(ge=1, le=1_000_000)]
CountOrZero = Annotated[int, Meta(ge=0, le=1_000_000)]
Depth = Annotated[int, Meta(ge=1, le=16)]
Constant = Annotated[float, Meta(ge=-1e8, le=1e8)]


class SearchSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """Everything besides the data that decides the model. The defaults are the paper's."""

    preset: str = "paper"
    views: Annotated[tuple[str, ...], Meta(min_length=1)] = ("time", "frequency", "both")
    window_turns: Count | None = None  # that a default window holds; None is 2,048 samples
    augmentation: Literal["none", "sensor"] = "none"
    objective: Literal["paper", "grouped"] = "paper"
    vote: Literal["majority", "weighted"] = "majority"
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 0
    population: Annotated[int, Meta(ge=2, le=1_000_000)] = 100
    generations: CountOrZero = 50
    islands: Annotated[int, Meta(ge=1, le=10_000)] = 1
    topology: Literal["ring", "full", "random", "none"] = "ring"
    migration_interval: Count = 10
    migrants: CountOrZero = 2
    replacement: Literal["worst", "random"] = "worst"
    max_evaluations: Annotated[int, Meta(ge=1, le=2**63 - 1)] | None = None
    time_limit: Annotated[float, Meta(gt=0)] | None = None
    stall: Count | None = None
    crossover: Share = 0.8
    mutation: Share = 0.19
    elitism: Share = 0.01
    selection: Literal["tournament", "lexicase", "nsga2"] = "tournament"
    tournament: Count = 7
    min_initial_depth: Depth = 2
    max_initial_depth: Depth = 6
    max_depth: Depth = 8
    max_nodes: Annotated[int, Meta(ge=3, le=MAX_NODES)] = 127
    size_penalty: Share = 0.0
    extra_operators: tuple[str, ...] = ()
    constants: tuple[Constant, Constant] | None = None
    single_feature: bool = False
    max_per_class: Annotated[int, Meta(ge=2)] | None = None
    neighbours: Count = 1
    voters: Literal["trees", "plain", "both"] | None = None
    trees_per_view: Annotated[int, Meta(ge=1, le=100)] = 1
    folds: Annotated[int, Meta(ge=2, le=1_000)] = 5

    def __post_init__(self) -> None:
        if self.crossover + self.mutation > 1 + 1e-9:
            raise ValueError("crossover and mutation must add up to at most 1")
        if self.min_initial_depth > self.max_initial_depth:
            raise ValueError("min_initial_depth must not exceed max_initial_depth")
        if self.islands * self.population > MAX_TREES:
            raise ValueError(f"islands times population must not exceed {MAX_TREES:,} trees")
        if self.constants and self.constants[0] > self.constants[1]:
            raise ValueError("constants must be a range, with the lower end first")

    def idle(self) -> dict[str, str]:
        """The settings that the others leave without effect, and why."""
        reasons = {}
        if self.objective != "paper" and self.vote != "majority":
            reasons["neighbours"] = "this fitness and this vote take each class's nearest sample"
        if self.selection != "tournament":
            reasons["tournament"] = f"the selection is {self.selection}"
        if self.selection == "nsga2":
            reasons["elitism"] = "under nsga2 parents compete with their offspring"
        if self.trees_per_view > self.islands:
            reasons["trees_per_view"] = f"each island gives one tree, and islands is {self.islands}"
        return reasons


def checked_settings(values: dict[str, Any]) -> SearchSettings:
    try:
        return msgspec.convert(values, SearchSettings)
    except msgspec.ValidationError as error:
        raise InputError(f"Bad search setting: {str(error).replace('$.', '')}.") from error


@dataclass(frozen=True)
class Execution:
    """Where a search runs. Nothing here changes the model."""

    backend: str = "auto"
    address: str | None = None
    workers: int | None = None
    scoring: str = "auto"
    checkpoint: Path | None = None

    def __post_init__(self) -> None:
        if self.backend not in ("auto", "local", "ray"):
            raise InputError(f"There is no backend {self.backend!r}. Choose auto, local or ray.")
        if self.scoring not in ("auto", "pool", "island"):
            raise InputError(f"There is no scoring {self.scoring!r}. Choose auto, pool or island.")
        if self.workers is not None and self.workers < 1:
            raise InputError(f"The number of workers must be at least 1, not {self.workers}.")
        if self.address and self.backend == "local":
            raise InputError("An address needs Ray. Drop the address, or choose the ray backend.")
