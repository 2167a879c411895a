"""A verified program on its way to a time: its rounds, its roof's, and the fields that they give a result."""

import statistics
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING, Any

from farm.measure.placement import Placements
from farm.measure.roof import Roof
from farm.measure.sampling import Sampler
from farm.measure.subject import Subject
from farm.model.job import Settings
from farm.ops.plan import Unsupported
from farm.ops.problem import Demand
from farm.runtimes.runtime import OutOfMemory

if TYPE_CHECKING:
    from farm.measure.measurer import Measurer


class Timing:
    def __init__(
        self, measurer: "Measurer", subject: Subject, demand: Demand, roof_placements: Placements, resources: ExitStack
    ) -> None:
        self.subject = subject
        self._measurer = measurer
        self._demand = demand
        self._roof_placements = roof_placements
        self._resources = resources
        self._sampler: Sampler | None = None

    def sampler(self, settings: Settings) -> Sampler:
        """A new one, whose samples replace any earlier one's."""
        stopwatch, roof = self._measurer.stopwatch, self._roof
        beside = Subject(stopwatch, roof.loaded, self._roof_placements, forecast=roof.forecast) if roof else None
        self._sampler = Sampler(stopwatch, self.subject, beside, settings.budget_s)
        return self._sampler

    def take_rounds(self, settings: Settings) -> None:
        while True:
            self.sampler(settings).take_rounds(settings)
            if not self.must_be_taken_again():
                return

    def must_be_taken_again(self) -> bool:
        """True at most once, if the rounds so far were quick only thanks to work that the plan keeps in its state."""
        assert self._sampler
        return self.subject.owed_to_state(statistics.median(self._sampler.round_us))

    def finish(self) -> dict[str, Any]:
        """Takes the last samples. Empty if there were no rounds."""
        if not self._sampler:
            return {}
        samples, stopwatch = self._sampler.finish(), self._measurer.stopwatch
        round_us = [statistics.median(times) for times in samples.rounds]
        roof_round_us = [statistics.median(times) for times in samples.roof]
        return {
            "cache": stopwatch.cache,
            "timer": stopwatch.timer,
            "timer_step_us": stopwatch.step_us,
            "median_us": statistics.median(round_us),
            "hot_us": statistics.median(samples.hot or round_us),
            "selection_us": statistics.median(samples.selection),
            "round_us": round_us,
            "placements": min(len(round_us), self.subject.placements.count),
            "samples": samples,
            **self._measurer.roofs.described(self._roof, roof_round_us, self._demand),
        }

    @cached_property
    def _roof(self) -> Roof | None:
        try:
            roof = self._measurer.roofs.load(self._demand)
        except (Unsupported, OutOfMemory):
            return None
        self._resources.enter_context(roof.loaded)
        return roof
