"""One record for each island and generation."""

import numpy as np

RECORD = np.dtype(
    [
        ("view", np.int32),
        ("island", np.int32),
        ("generation", np.int32),
        ("best_fitness", np.float64),
        ("mean_fitness", np.float64),  # of the trees whose features are finite
        ("best_size", np.int32),
        ("mean_size", np.float64),
        ("diversity", np.float64),  # the share of distinct trees
        ("immigrants", np.int32),  # that arrived just before this generation was bred
        ("evaluations", np.int32),
        ("cache_hits", np.int32),
        ("breeding_seconds", np.float64),
        ("scoring_seconds", np.float64),  # of work, summed over the scorers that shared the batch
        ("migration_seconds", np.float64),
    ]
)


def best_by_view(records: np.ndarray, views: int, islands: int) -> np.ndarray:
    """Each generation's best fitness in each view. Records go by generation, view and island."""
    return records["best_fitness"].reshape(-1, views, islands).max(axis=2)
