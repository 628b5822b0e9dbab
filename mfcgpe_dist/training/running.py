"""Running a search where the user asked for it."""

from mfcgpe_dist.islands.backend import LocalBackend
from mfcgpe_dist.islands.problem import Problem
from mfcgpe_dist.islands.search import Callback, SearchResult, search
from mfcgpe_dist.settings import Execution


def run_search(
    problem: Problem, execution: Execution, callback: Callback | None = None
) -> SearchResult:
    return search(problem, LocalBackend(problem), callback)
