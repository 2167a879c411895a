"""The panels that set a new driver or runtime against a base."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from scripts.dashboards.panels import Column, bars, stat, table
from scripts.dashboards.styles import CHANGE, PLAIN, RED_IF_ANY, Json, colours, words

Side = Literal["new", "base"]

_TIME = "farm_case_duration_seconds"
_FLOPS = "farm_case_flops_per_second"
_TOTAL = "farm_model_duration_seconds"
_RIGHT = words(("wrong or failed", "red"), ("right", "green"))
_NOT_COMPARED = {"noValue": "Nothing compared"}


@dataclass(frozen=True)
class Comparison:
    # "driver" or "runtime".
    noun: str
    # What tells one row of a table from another.
    labels: str
    # One side's series, given the metric and further matchers.
    select: Callable[[Side, str, str], str]

    def headlines(self) -> list[Json]:
        ratio, change = self._ratio(_TIME), {**CHANGE, **_NOT_COMPARED}
        return [
            stat(
                "Time, new over base",
                f"Geometric mean over the cases that both have timed. Above 1 the new {self.noun} is slower.",
                f"exp(avg(ln({ratio})))",
                "suffix:×",
                change,
            ),
            stat("Worst case", "The largest ratio of new time to base time.", f"max({ratio})", "suffix:×", change),
            stat(
                "Cases compared",
                "Cases that both have timed in the same way.",
                f"count({ratio})",
                style={**PLAIN, **_NOT_COMPARED},
            ),
            stat(
                f"Broken by the new {self.noun}",
                "Cases and models that are right on the base, and wrong or failed on the new. They have no ratio.",
                f"sum({self._right('new')} < bool {self._right('base')})",
                style={**RED_IF_ANY, **_NOT_COMPARED},
            ),
            stat(
                "Wrong or failed",
                f"Cases and models that are wrong or failed on the new {self.noun}, whatever the base did with them.",
                f"sum(1 - {self._right('new')})",
                style=RED_IF_ANY,
            ),
        ]

    def bars(self, label: str, noun: str) -> Json:
        return bars(
            f"By {noun}",
            f"New time over base time, as a geometric mean over each {noun}'s cases.",
            f"sort_desc(exp(avg by ({label}) (ln({self._ratio(_TIME)}))))",
            f"{{{{{label}}}}}",
            "suffix:×",
            CHANGE,
        )

    def cases(self) -> Json:
        noise = self.select("new", "farm_case_noise_ratio", 'op!="model"')
        return table(
            "Each case's change, worst first",
            f"Latest times under each {self.noun}. Times that were measured in different ways have no ratio.",
            self.labels,
            [
                *self._times(_TIME),
                Column("Base arithmetic", self._mean("base", _FLOPS), "flops"),
                Column("New arithmetic", self._mean("new", _FLOPS), "flops"),
                Column("Noise", noise, "percentunit", colours("text", (0.05, "orange"))),
            ],
        )

    def models(self) -> Json:
        description = "Each model's total. One that leaves some of its nodes out is not shown."
        return table("Models", description, self.labels, self._times(_TOTAL, 'extent="whole"'))

    def correctness(self, width: int) -> Json:
        return table(
            "Correctness",
            f"Whether each latest output was right, with the new {self.noun}'s faults first.",
            self.labels,
            [Column("New", self._right("new"), "none", _RIGHT), Column("Base", self._right("base"), "none", _RIGHT)],
            descending=False,
            width=width,
        )

    def _times(self, metric: str, matchers: str = "") -> list[Column]:
        return [
            Column("New over base", self._ratio(metric, matchers), "suffix:×", CHANGE),
            Column("Base", self._mean("base", metric, matchers), "s"),
            Column("New", self._mean("new", metric, matchers), "s"),
        ]

    def _ratio(self, metric: str, matchers: str = "") -> str:
        return f"{self._mean('new', metric, matchers)} / {self._mean('base', metric, matchers)}"

    def _mean(self, side: Side, metric: str, matchers: str = "") -> str:
        """The geometric mean over the cards that have both sides, or over all cards if none has."""
        # `cache` and `timer` keep apart times that were measured differently.
        alike = f"{self.labels}, cache, timer"
        own = f"ln({self.select(side, metric, matchers)})"
        other = self.select("base" if side == "new" else "new", metric, matchers)
        return f"exp(avg by ({alike}) ({own} and on ({alike}, card) {other}) or avg by ({alike}) ({own}))"

    def _right(self, side: Side) -> str:
        correct = self.select(side, "farm_case_correct", "")
        failed = self.select(side, "farm_case_unverified", 'status!="skipped"')
        return f"min by ({self.labels}) ({correct} or 0 * {failed})"
