"""Rounds of samples, and the rule that ends them."""

import itertools
import statistics
import time
from collections.abc import Sequence

from farm.measure.medians import median_uncertainty
from farm.measure.stopwatch import Stopwatch
from farm.measure.subject import Subject
from farm.model.job import Settings
from farm.model.result import Samples

# Five is the fewest whose range brackets the median with about 95% confidence. Cold rounds are cheap enough for more.
_MIN_ROUNDS = {"hot": 5, "cold": 16}
_FURTHER_ROUNDS = {"hot": 1, "cold": 4}
_SELECTION_ROUNDS = {"hot": 3, "cold": 4}
# Rounds of one job resemble one another, so past this many for each second of budget they add little.
_ROUNDS_PER_SECOND = 64
_MAX_ROUND_SAMPLES = 5
# For a round of the roof, or one that only helps to choose a configuration.
_SIDE_SAMPLES = 3
_HOT_SAMPLES = 7


class Sampler:
    """Collects one program's samples. Making it warms the program up and takes the selection samples."""

    def __init__(self, stopwatch: Stopwatch, kernel: Subject, roof: Subject | None, budget_s: float) -> None:
        self._stopwatch = stopwatch
        self._kernel = kernel
        self._roof = roof
        [[warm_up_us]] = stopwatch.sample([kernel.round(0, 1)])
        # The budget should stretch to twenty rounds, and checking a launch takes about twice as long as the launch.
        self._count = max(1, min(_MAX_ROUND_SAMPLES, int(budget_s * 1e6 / 20 / 3 / warm_up_us)))
        self._side_count = min(self._count, _SIDE_SAMPLES)
        rounds = [kernel.round(turn, self._side_count) for turn in range(_SELECTION_ROUNDS[stopwatch.cache])]
        self._selection = [us for times in stopwatch.sample(rounds) for us in times]
        self._turns = itertools.count()
        self._rounds: list[list[float]] = []
        self._roof_rounds: list[list[float]] = []

    @property
    def round_us(self) -> list[float]:
        return [statistics.median(times) for times in self._rounds]

    @staticmethod
    def take_in_order(samplers: Sequence["Sampler"]) -> None:
        """For each entry, a round in its sampler's next placement, and then one of its roof's."""
        wanted = []
        for each in samplers:
            turn = next(each._turns)
            wanted.append((each._kernel.round(turn, each._count), each._rounds))
            if each._roof:
                wanted.append((each._roof.round(turn, each._side_count), each._roof_rounds))
        taken = samplers[0]._stopwatch.sample([planned for planned, _ in wanted])
        for (_, kept), times in zip(wanted, taken, strict=True):
            kept.append(times)

    def take_rounds(self, settings: Settings) -> None:
        """Sample until the median's interval is tight or the budget ends."""
        deadline, cache = time.monotonic() + settings.budget_s, self._stopwatch.cache
        self.take_in_order([self] * _MIN_ROUNDS[cache])
        while (
            len(self._rounds) < _ROUNDS_PER_SECOND * settings.budget_s
            and time.monotonic() < deadline
            and median_uncertainty(self.round_us) > settings.precision
        ):
            self.take_in_order([self] * _FURTHER_ROUNDS[cache])

    def finish(self) -> Samples:
        hot: list[float] = []
        if self._stopwatch.cache == "cold":
            [hot] = self._stopwatch.sample([self._kernel.round(0, _HOT_SAMPLES)], hot=True)
        return Samples(rounds=self._rounds, roof=self._roof_rounds, hot=hot, selection=self._selection)
