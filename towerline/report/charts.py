"""The geometry of the report's charts, in percent of the plot's width and height. Templates draw it as SVG."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Axis:
    """A range that starts and ends on round numbers."""

    low: float
    step: float
    steps: int

    @classmethod
    def around(cls, values: Sequence[float], *, whole: bool = False) -> "Axis":
        least, most = min(values), max(values)
        rough = (most - least or abs(most) or 1) / 4
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        step = max(step, 1) if whole else step
        first = math.floor(least / step)
        return cls(first * step, step, max(math.ceil(most / step) - first, 1))

    def at(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.step * self.steps), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        values = (self.low + self.step * number for number in range(self.steps + 1))
        return [(self.at(value), f"{round(value, 9):,.10g}") for value in values]


@dataclass(frozen=True)
class Lines:
    """Named series of (x, y) points, with y measured from the top as SVG does."""

    x: Axis
    y: Axis
    series: dict[str, list[tuple[float, float]]]


def lines(series: Mapping[str, Sequence[tuple[float, float | None]]], *, from_zero: bool = False) -> Lines | None:
    """A chart over whole-numbered x. Points without a finite y are left out; None if that leaves nothing."""
    kept = {name: [(x, y) for x, y in points if y is not None and math.isfinite(y)] for name, points in series.items()}
    every = [point for points in kept.values() for point in points]
    if not every:
        return None
    across = Axis.around([x for x, _ in every], whole=True)
    up = Axis.around([y for _, y in every] + [0] * from_zero)
    placed = {name: [(across.at(x), round(100 - up.at(y), 2)) for x, y in points] for name, points in kept.items()}
    return Lines(across, up, {name: points for name, points in placed.items() if points})
