"""Measures the step of a device's clocks: the least time by which two readings can be told apart."""

import math
import statistics
from collections.abc import Sequence
from itertools import pairwise

from farm.measure.timers import BadTimestamps
from farm.model.errors import FarmError
from farm.runtimes.runtime import ComputePass, Device, Launch, Repeat

_PASSES = 64
# Work between the readings grows until a clock has been seen to move so often.
_MOVES = 5
_PADDINGS = (0, 8, 64)
# No pass is this quick, so a clock that says so has stood still.
_STILL_US = 0.1
# A batch of a hundred longer steps, with its checks, would not fit in one submission.
_LONGEST_STEP_US = 1100
_ROUND_TRIPS = 7
_WALL_REPEATS = (1, 16, 256, 4096)


def timestamp_step_us(device: Device, brief: ComputePass, wall_step_us: float) -> float:
    """From the stamps of a `brief` pass. Raises BadTimestamps."""
    pairs: list[tuple[int, int]] = []
    for padding in _PADDINGS:
        launch = Launch(brief, after=[Repeat([brief], padding)])
        ticks, tick_ns, wall_us = device.time_launches([launch], [_PASSES], overlap=False)
        longest = (1.1 * wall_us + wall_step_us + _LONGEST_STEP_US) * 1000 / tick_ns
        stamped = zip(ticks[::2], ticks[1::2], strict=True)
        pairs += [(begin, end) for begin, end in stamped if begin and end and abs(end - begin) < longest]
        if len(pairs) <= _PASSES / 2:
            raise BadTimestamps("most timestamps are zero or stale")
        if (step_us := step_of(pairs, tick_ns)) is not None:
            if step_us > _LONGEST_STEP_US:
                break
            return step_us
        if wall_us > 2 * wall_step_us + 20 * _LONGEST_STEP_US:
            break
    raise BadTimestamps("the timestamps hardly move")


def step_of(pairs: Sequence[tuple[int, int]], tick_ns: float) -> float | None:
    """In microseconds, from the beginning and the end of brief passes. None if the clock has moved too little."""
    ticks = [tick for pair in pairs for tick in pair]
    moves = [abs(later - tick) for tick, later in pairwise(ticks)]
    moves = [move for move in moves if move * tick_ns > 1000 * _STILL_US]
    if len(moves) < _MOVES:
        return None
    step = math.gcd(*moves)
    stood_still = sum((end - begin) * tick_ns < 1000 * _STILL_US for begin, end in pairs) > len(pairs) / 8
    if stood_still and moves.count(step) < len(moves) / 3:
        # Jitter hides the grid. The pass is shorter than the error, so its longest reading is about that error.
        step = max(statistics.median_low(moves), *(abs(end - begin) for begin, end in pairs))
    return round(step * tick_ns / 1000, 6)


def wall_step_us(device: Device, brief: ComputePass) -> float:
    """The least that the wall clock shows for any work.

    That covers the round trip to the device, a browser's rounding, and a browser that polls for the end of work.
    """
    for repeats in _WALL_REPEATS:
        # The first may include a wait for earlier work, or begin just before a poll.
        _, *seconds = device.time_submissions([[Repeat([brief], repeats)]] * (1 + _ROUND_TRIPS))
        # The second quickest: a busy machine lengthens most, and a lucky poll may shorten one.
        if moved := sorted(each for each in seconds if each > 0)[:2]:
            return round(moved[-1] * 1e6, 3)
    raise FarmError("the wall clock stands still")
