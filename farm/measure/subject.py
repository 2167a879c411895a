"""A program that is being timed, in one placement after another."""

import statistics
from itertools import chain

from farm.measure.placement import Placements
from farm.measure.poisoning import Poisoner
from farm.measure.stopwatch import Stopwatch
from farm.measure.timers import Forecast, PlannedRound
from farm.runtimes.loaded import Loaded
from farm.runtimes.runtime import Launch

_FRESH_ROUNDS, _FRESH_SAMPLES = 3, 3
# By cache mode: how much slower launches from zeroed state must be, to show that the state holds work.
# Noise that passes for it costs only time: the plan is measured again, in a way that is as fair to an honest one.
_KEEPS_WORK = {"cold": 1.03, "hot": 1.25}


class Subject:
    """A kernel has a poisoner. The roof, which is the farm's own program, needs none."""

    def __init__(
        self,
        stopwatch: Stopwatch,
        original: Loaded,
        placements: Placements,
        poisoner: Poisoner | None = None,
        forecast: Forecast | None = None,
    ) -> None:
        self._stopwatch = stopwatch
        self._original = original.compute_pass
        self.placements = placements
        self._poisoner = poisoner
        self._zero_state = False
        # By whether the state is zeroed, which can make a launch far slower.
        self._forecasts = {False: forecast or Forecast(), True: Forecast()}

    @property
    def forecast(self) -> Forecast:
        return self._forecasts[self._zero_state]

    def round(self, turn: int, samples: int) -> PlannedRound:
        """Launches in this turn's placement, for the stopwatch to take."""
        placed = self.placements.reserve(turn, self._original)

        def prepare() -> Launch:
            launch = placed()
            if not self._poisoner:
                return launch
            return self._poisoner.around(launch, zero_state=self._zero_state, dry=self._stopwatch.timer != "timestamps")

        return PlannedRound(prepare, samples, self.forecast)

    def owed_to_state(self, time_us: float) -> bool:
        """Whether this time rests on work that earlier launches left in the state. If so, it is zeroed from now on."""
        if self._zero_state or not self._original.program.state:
            return False
        self._zero_state = True
        fresh = self._stopwatch.sample([self.round(turn, _FRESH_SAMPLES) for turn in range(_FRESH_ROUNDS)])
        self._zero_state = statistics.median(chain(*fresh)) > _KEEPS_WORK[self._stopwatch.cache] * time_us
        return self._zero_state
