"""When a constructed feature counts as constant."""

from mfcgpe_dist.compiled import portable


@portable
def varies(low: float, high: float) -> bool:
    """Whether a range is more than rounding noise, as that of (a / b) * (b / a) is not."""
    return high - low > 1e-12 * max(abs(low), abs(high))
