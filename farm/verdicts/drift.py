"""Whether the machine itself changed speed during a measurement, as the roof shows."""

import statistics

from farm.model.result import Result

# A software adapter shares its cores with everything else, and always moves a little.
_TOLERATED = {"hardware": 0.05, "software": 0.25}


def roof_drift(result: Result) -> float:
    """How much slower the roof's slowest stretch of rounds was than its fastest; 0 within the usual wobble."""
    rounds = result.roof_round_us
    # Each stretch has three rounds where it can, so that one bad round is not drift.
    stretches = min(3, max(2, len(rounds) // 3))
    tolerated = _TOLERATED[result.adapter.kind]
    if len(rounds) < 2 * stretches or max(rounds) / min(rounds) - 1 <= tolerated:
        return 0.0
    edges = [len(rounds) * index // stretches for index in range(stretches + 1)]
    levels = [statistics.median_low(rounds[edges[index] : edges[index + 1]]) for index in range(stretches)]
    drift = max(levels) / min(levels) - 1
    return drift if drift > tolerated else 0.0


def roof_drifted(result: Result) -> bool:
    """True under throttling, or when another program's load came or went."""
    return roof_drift(result) > 0
