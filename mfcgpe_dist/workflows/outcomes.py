"""Judging many recordings, and going on past those that cannot be used."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.recordings.each_file import Tick, each_file
from mfcgpe_dist.recordings.recording import Source


class Outcome(Protocol):
    @property
    def source(self) -> Source: ...

    @property
    def notes(self) -> list[str]: ...


Judged = TypeVar("Judged", bound=Outcome)


@dataclass(frozen=True)
class Failure:
    source: Source
    reason: str


@dataclass(frozen=True)
class Outcomes(Generic[Judged]):
    in_order: list[Judged | Failure]
    notes: list[str]

    @property
    def recordings(self) -> list[Judged]:
        return [each for each in self.in_order if not isinstance(each, Failure)]

    @property
    def failed(self) -> list[Failure]:
        return [each for each in self.in_order if isinstance(each, Failure)]


def judge_each(
    judge: Callable[[Source], Judged], sources: list[Source], tick: Tick | None = None
) -> Outcomes[Judged]:
    results = each_file(judge, sources, [source.path for source in sources], tick)
    in_order = [
        Failure(source, str(result)) if isinstance(result, InputError) else result
        for source, result in zip(sources, results, strict=True)
    ]
    judged = (each for each in in_order if not isinstance(each, Failure))
    return Outcomes(in_order, [note for each in judged for note in each.notes])
