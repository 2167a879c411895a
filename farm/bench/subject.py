"""A program that is being timed, in one placement after another."""

import statistics

from farm.bench.placement import Placements
from farm.bench.sentry import Sentry
from farm.bench.stopwatch import Stopwatch
from farm.gpu.loaded import Loaded
from farm.gpu.timer import Launch, Round

_STATE_TRIALS, _STATE_SAMPLES = 2, 5
_MAX_CARRIED_LAUNCHES = 100
# By cache mode: how much slower a launch from zeroed state must be, at its quickest, to show that state holds work.
_KEEPS_WORK = {"cold": 1.03, "hot": 1.2}


class Subject:
    """A kernel has a sentry. The roof, which is the farm's own program, needs none."""

    def __init__(
        self, stopwatch: Stopwatch, home: Loaded, placements: Placements, sentry: Sentry | None = None
    ) -> None:
        self._stopwatch = stopwatch
        self._home = home
        self._placements = placements
        self._sentry = sentry
        # Once the plan is seen to keep work in its state, each launch starts with none.
        self._zero_state = False
        self._launches = 0

    def warm_up(self) -> float:
        """Microseconds for a launch."""
        stateful = bool(self._home.program.state)
        [[first_us]] = self._stopwatch.sample([self._round(0, 1, zero_state=stateful)])
        self._zero_state = stateful and all(map(self._state_saves_time, range(_STATE_TRIALS)))
        return first_us

    def round(self, turn: int, samples: int) -> Round:
        """Launches in this turn's placement, for the stopwatch to take."""
        self._launches += samples
        return self._round(turn, samples, zero_state=self._zero_state)

    def finish(self) -> None:
        """Users let state carry over, so launches from zeroed state are not the only ones to be checked."""
        if self._zero_state:
            self._stopwatch.sample([self._round(0, min(self._launches, _MAX_CARRIED_LAUNCHES), zero_state=False)])

    def _state_saves_time(self, turn: int) -> bool:
        fresh, carried = self._stopwatch.sample(
            [self._round(turn, _STATE_SAMPLES, zero_state=z) for z in (True, False)]
        )
        return min(fresh) > _KEEPS_WORK[self._stopwatch.cache] * statistics.median(carried)

    def _round(self, turn: int, samples: int, *, zero_state: bool) -> Round:
        def prepare() -> Launch:
            launch = self._placements.launch_in(turn, self._home)
            return self._sentry.around(launch, zero_state=zero_state) if self._sentry else launch

        return Round(prepare, samples)
