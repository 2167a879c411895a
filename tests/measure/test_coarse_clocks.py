"""Clocks with long steps: found on a real driver, and batched on a scripted device whose true times are known."""

import math
import random

import pytest

from benchmarks.coarse_timer import reported_rounds
from farm.measure.batches import BatchTimer, StampedClock, WallClock
from farm.measure.steps import step_of, wall_step_us
from farm.measure.timers import SUBMISSION_US, BadTimestamps, Forecast, PlannedRound
from farm.runtimes.runtime import Launch, Repeat, Timestamps, in_parts
from tests.support.clocks import Reclocked, coarse_measurer, measurer_on
from tests.support.operators import job_of, operator

COPY = operator("y[i] = x[i];")
CHROME_US = 65.536


class Scripted:
    """Commands are letters: the Kernel, its Poison, its Check, and a dry check."""

    def __init__(self, step_us, kernel_us, untimed_us, polled=False):
        self.step_us, self.polled = step_us, polled
        self.costs = {"K": kernel_us, "P": untimed_us / 3, "C": untimed_us * 2 / 3, "d": untimed_us * 2 / 3}
        self.now_us, self.order, self.longest_us, self.rng = 1e6, [], 0, random.Random(0)

    def timer(self, clock):
        return BatchTimer(
            StampedClock(self, self.step_us, 0, False) if clock == "stamps" else WallClock(self, self.step_us)
        )

    def run(self, commands):
        for command in commands:
            if isinstance(command, Repeat):
                self.run(list(command.commands) * command.times)
            else:
                self.order.append(command)
                self.now_us += self.costs[command]

    def reading_us(self):
        return self.now_us // self.step_us * self.step_us

    def time_launches(self, launches, counts, overlap):
        ticks, started = [], self.now_us
        for launch, count in zip(launches, counts, strict=True):
            self.now_us += self.rng.uniform(0, self.step_us)
            began = self.now_us
            for earlier in range(count):
                self.run([*(launch.between if earlier else ()), *launch.before])
                ticks.append(round(1000 * self.reading_us()))
                self.run([launch.timed])
                ticks.append(round(1000 * self.reading_us()))
                self.run(launch.after)
            self.run(launch.teardown)
            self.longest_us = max(self.longest_us, self.now_us - began)
        return Timestamps(ticks, 1.0, self.now_us - started)

    def time_submissions(self, submissions):
        seconds = []
        for commands in submissions:
            # Where the end of work is polled for, the next submission follows soon after a poll.
            self.now_us = self.reading_us() + self.step_us * (1 + self.rng.uniform(0, 0.2 if self.polled else 1))
            started = self.now_us if self.polled else self.reading_us()
            for part in in_parts(commands):
                began = self.now_us
                self.run(part)
                self.longest_us = max(self.longest_us, self.now_us - began)
            seconds.append((self.reading_us() + self.polled * self.step_us - started) / 1e6)
        return seconds


def rounds_of(forecast, count=8):
    return [PlannedRound(lambda: Launch("K", ["P"], ["C"], ["d"]), 3, forecast)] * count


@pytest.mark.parametrize("clock", ["stamps", "wall"])
@pytest.mark.parametrize(
    ("step_us", "kernel_us", "untimed_us"),
    [(CHROME_US, 6, 9), (CHROME_US, 6, 100), (100, 900, 2000), (1000, 40, 60), (CHROME_US, 90_000, 150_000)],
)
def test_a_batched_time_is_close_and_never_too_short(clock, step_us, kernel_us, untimed_us):
    device, forecast = Scripted(step_us, kernel_us, untimed_us), Forecast()
    times = [us for own in device.timer(clock).sample(rounds_of(forecast)) for us in own]
    assert kernel_us <= min(times) <= max(times) < 1.04 * kernel_us
    assert forecast.step_share < 0.01 and device.longest_us < 1.1 * SUBMISSION_US
    order = "".join(device.order)
    assert order.count("K") == order.count("PKC") and order.endswith("PKC")


@pytest.mark.parametrize(("clock", "step_us"), [("stamps", 1000), ("wall", 100_000)])
def test_a_batch_that_cannot_be_long_enough_stays_short_of_a_reset_and_says_so(clock, step_us):
    device, forecast = Scripted(step_us, 200, 4000, polled=True), Forecast()
    assert min(min(own) for own in device.timer(clock).sample(rounds_of(forecast))) >= 200
    assert forecast.step_share > 0.01 and device.longest_us < 1.1 * SUBMISSION_US


def test_a_disturbed_dry_batch_does_not_flatter():
    class Disturbed(Scripted):
        def time_submissions(self, submissions):
            seconds = super().time_submissions(submissions)
            seconds[1] *= 1.2 if len(seconds) > 3 else 1
            return seconds

    assert min(min(own) for own in Disturbed(100, 20, 40).timer("wall").sample(rounds_of(Forecast()))) >= 20


@pytest.mark.parametrize("fault", [lambda ticks: [0, *ticks[1:]], reversed, lambda ticks: [5] * len(ticks)])
def test_bad_stamps_in_a_batch_give_no_time(fault):
    class Faulty(Scripted):
        def time_launches(self, *arguments, **more):
            real = super().time_launches(*arguments, **more)
            return real._replace(ticks=list(fault(real.ticks)))

    with pytest.raises(BadTimestamps):
        Faulty(CHROME_US, 20, 20).timer("stamps").sample(rounds_of(Forecast(), 1))


@pytest.mark.parametrize("pass_ns", [4_000, 150_000])
@pytest.mark.parametrize(("grid", "tick_ns"), [(32, 1), (1, 41.667), (1, 83.333), (65536, 1), (100_000, 1)])
def test_the_step_is_the_grid_of_the_stamps(pass_ns, grid, tick_ns):
    rng, now, ticks = random.Random(0), 1e12, []
    for _ in range(256):
        now += pass_ns * rng.uniform(0.7, 1.3)
        ticks.append(int(now / tick_ns) // grid * grid)
    assert step_of(list(zip(ticks[::2], ticks[1::2], strict=True)), tick_ns) == pytest.approx(grid * tick_ns / 1000)


@pytest.mark.parametrize("grid", [1, 100_000])
def test_jitter_does_not_pass_for_a_fine_step(grid):
    rng = random.Random(0)
    ticks = [(10**9 + 4000 * n) // grid * grid + rng.randrange(100_000) for n in range(128)]
    assert 50 < step_of(list(zip(ticks[::2], ticks[1::2], strict=True)), 1.0) < 210


@pytest.mark.parametrize(("step_us", "polled"), [(100, False), (1000, False), (16_667, False), (100_000, True)])
def test_the_wall_clocks_step_is_found_when_it_reads_zero_or_is_polled(step_us, polled):
    assert step_us * 0.3 < wall_step_us(Scripted(step_us, 5, 0, polled), "K") <= step_us * 1.001


@pytest.mark.parametrize("software", [True, False])
def test_masked_timestamps_are_found_out_and_batched_with_the_roof(software):
    coarse = coarse_measurer(software=software)
    [result] = coarse.run(job_of(COPY))
    assert (result.status, result.timer, result.cache, result.timer_step_us) == ("ok", "batched", "hot", CHROME_US)
    assert result.roof_us and result.hot_us == result.median_us
    for reported, seen in zip(result.round_us, reported_rounds(coarse.device.rounds, result), strict=True):
        assert seen.fine_us <= reported
        assert result.warnings or reported < 1.05 * seen.fine_us


def test_fine_timestamps_stay_in_use_beside_a_wall_clock_that_reads_zero():
    device = Reclocked(lambda ns: ns // 80 * 80, lambda seconds: math.floor(seconds / 0.02) * 0.02)
    [result] = measurer_on(device).run(job_of(COPY))
    assert (result.timer, result.timer_step_us) == ("timestamps", 0.08)


@pytest.mark.parametrize("stamp", [lambda ns: 0, lambda ns: 7], ids=["zero", "stuck"])
def test_timestamps_that_say_nothing_give_way_to_a_rounded_wall_clock(stamp, monkeypatch):
    monkeypatch.setattr(WallClock, "longest_span_us", 50_000)
    [result] = measurer_on(Reclocked(stamp, lambda seconds: round(seconds, 4))).run(job_of(COPY))
    assert (result.status, result.timer) == ("ok", "wall") and result.timer_step_us >= 100
