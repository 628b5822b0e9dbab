"""The geometry of a chart. Places are in per cent, so a chart stretches and its text does not."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

_MOST_STEPS = 6
_COLUMNS = 500


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    whole: bool = False  # ticks at whole numbers only

    @classmethod
    def around(cls, title: str, values: ArrayLike) -> "Axis":
        """An axis that holds the values, with a margin."""
        low, high = float(np.min(values)), float(np.max(values))
        margin = 0.06 * max(high - low, 1e-3 * abs(high)) or 1.0
        return cls(title, low - margin, high + margin)

    def place(self, values: ArrayLike) -> np.ndarray:
        return (100 * (np.asarray(values) - self.low) / (self.high - self.low)).round(2)

    def ticks(self) -> list[tuple[float, str]]:
        least = max((self.high - self.low) / _MOST_STEPS, self.whole)
        decade = 10.0 ** math.floor(math.log10(least))
        step = next(size * decade for size in (1, 2, 5, 10) if size * decade >= least)
        counts = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [(float(self.place(count * step)), f"{count * step:g}") for count in counts]


@dataclass
class Chart:
    """Each mark carries the CSS classes that style it."""

    x: Axis
    y: Axis
    lines: list[tuple[str, str]] = field(default_factory=list)
    rules: list[tuple[float, str]] = field(default_factory=list)
    dots: list[tuple[float, float, int]] = field(default_factory=list)

    def line(self, x: ArrayLike, y: ArrayLike, style: str) -> None:
        self.lines.append((" ".join(f"{a:g},{b:g}" for a, b in self._places(x, y)), style))

    def rule(self, x: float, style: str) -> None:
        if self.x.low <= x <= self.x.high:
            self.rules.append((float(self.x.place(x)), style))

    def scatter(self, x: ArrayLike, y: ArrayLike, series: int) -> None:
        self.dots += [(a, b, series) for a, b in self._places(x, y)]

    def _places(self, x: ArrayLike, y: ArrayLike) -> list[tuple[float, float]]:
        down = (100 - self.y.place(y)).round(1)
        return list(zip(self.x.place(x).tolist(), down.tolist(), strict=True))


def extremes(values: np.ndarray) -> np.ndarray:
    """The positions of each stretch's lowest and highest value: a short line that loses no peak."""
    stretches = np.array_split(np.arange(len(values)), min(_COLUMNS, len(values)))
    return np.unique([(at[values[at].argmin()], at[values[at].argmax()]) for at in stretches])
