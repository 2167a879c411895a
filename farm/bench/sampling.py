"""Rounds of samples, and the rule that ends them."""

import math
import statistics
import time
from collections.abc import Sequence

from farm.bench.stopwatch import Stopwatch
from farm.gpu.loaded import Loaded
from farm.model.job import Settings
from farm.model.result import Samples

# Five is the fewest whose range brackets the median with about 95% confidence. Cold rounds are cheap enough for more.
_MIN_ROUNDS = {"hot": 5, "cold": 8}
# Rounds of one job resemble one another, so past this many for each second of budget they add little.
_ROUNDS_PER_SECOND = 28
_MAX_ROUND_SAMPLES = 5
_HOT_SAMPLES = 7


class Sampler:
    """Collects one program's samples. Making it warms the program up and takes the selection samples."""

    def __init__(self, stopwatch: Stopwatch, loaded: Loaded, roof: Loaded | None, budget_s: float) -> None:
        self._stopwatch = stopwatch
        self._loaded = loaded
        self._roof = roof
        [warm_up_us] = stopwatch.sample(loaded, 1)
        # The budget should stretch to twenty rounds.
        self._count = max(1, min(_MAX_ROUND_SAMPLES, int(budget_s * 1e6 / 20 / warm_up_us)))
        self._selection = stopwatch.sample(loaded, 2 * self._count + 1)
        self._rounds: list[list[float]] = []
        self._roof_rounds: list[list[float]] = []

    @property
    def round_us(self) -> list[float]:
        return [statistics.median(times) for times in self._rounds]

    @property
    def has_enough_rounds(self) -> bool:
        return len(self._rounds) >= _MIN_ROUNDS[self._stopwatch.cache]

    def take_round(self) -> None:
        """One submission of samples, then one of the roof's. That and the wait keep rounds apart."""
        self._rounds.append(self._stopwatch.sample(self._loaded, self._count))
        if self._roof:
            self._roof_rounds.append(self._stopwatch.sample(self._roof, self._count))

    def take_rounds(self, settings: Settings) -> None:
        """Sample until the median's interval is tight or the budget ends."""
        deadline = time.monotonic() + settings.budget_s
        while not self.has_enough_rounds or (
            len(self._rounds) < _ROUNDS_PER_SECOND * settings.budget_s
            and time.monotonic() < deadline
            and median_uncertainty(self.round_us) > settings.precision
        ):
            self.take_round()

    def finish(self) -> Samples:
        cold = self._stopwatch.cache == "cold"
        hot = self._stopwatch.sample(self._loaded, _HOT_SAMPLES, hot=True) if cold else []
        return Samples(rounds=self._rounds, roof=self._roof_rounds, hot=hot, selection=self._selection)


def median_uncertainty(values: Sequence[float]) -> float:
    """Half the width of the median's 95% interval, over the median. It uses ranks, so assumes no distribution."""
    ordered = sorted(values)
    outside = max(0, math.floor((len(ordered) - 1.96 * math.sqrt(len(ordered))) / 2) - 1)
    return (ordered[-1 - outside] - ordered[outside]) / 2 / statistics.median(ordered)
