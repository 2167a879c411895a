"""Finds where a sequence of times steps to another level."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from farm.measure.evidence import Estimate, Variance


class Level(NamedTuple):
    start: int
    runs: int
    time: float


def find_levels(times: Sequence[float], noise: Variance, min_effect: float, error_rate: float) -> list[Level]:
    """By binary segmentation. `error_rate` is the chance of finding any step in a sequence that has none."""
    values = np.log(times)
    if len(values) > 2:
        # A running median of three removes one odd run and leaves a step where it is.
        values[1:-1] = np.median([values[:-2], values[1:-1], values[2:]], axis=0)
    edges = [0, *_split(values, noise, error_rate / len(values)), len(values)]
    while True:
        levels = [Level(start, end - start, float(np.median(times[start:end]))) for start, end in pairwise(edges)]
        sizes = [abs(math.log(after.time / before.time)) for before, after in pairwise(levels)]
        if not sizes or min(sizes) >= math.log1p(min_effect):
            return levels
        del edges[1 + sizes.index(min(sizes))]


def _split(values: NDArray[np.float64], noise: Variance, error_rate: float) -> list[int]:
    count = len(values)
    if count < 2:
        return []
    left = np.arange(1, count)
    sums = np.cumsum(values)
    changes = (sums[-1] - sums[:-1]) / (count - left) - sums[:-1] / left
    weights = 1 / left + 1 / (count - left)
    best = int(np.argmax(changes**2 / weights))
    if Estimate(changes[best], Variance(noise.value * weights[best], noise.freedom)).p_value > error_rate:
        return []
    edge = best + 1
    later = [edge + index for index in _split(values[edge:], noise, error_rate)]
    return [*_split(values[:edge], noise, error_rate), edge, *later]
