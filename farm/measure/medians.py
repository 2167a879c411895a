"""How well a median is known."""

import math
import statistics
from collections.abc import Sequence


def median_interval(values: Sequence[float]) -> tuple[float, float]:
    """With 95% confidence. It uses ranks, so assumes no distribution."""
    ordered = sorted(values)
    outside = max(0, math.floor((len(ordered) - 1.96 * math.sqrt(len(ordered))) / 2) - 1)
    return ordered[outside], ordered[-1 - outside]


def median_uncertainty(values: Sequence[float]) -> float:
    """Half the width of that interval, over the median."""
    low, high = median_interval(values)
    return (high - low) / 2 / statistics.median(values)
