"""How our kernels' times stand beside the peer libraries'."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

from farm.model.peer import NATIVE_PEERS, PEERS, PeerResult
from farm.model.result import Result, headlines

BEST_NATIVE = "best native"


class PeerRatio(NamedTuple):
    """One peer against our kernels, over the cases that both timed."""

    peer: str
    op: str
    cases: int
    # Geometric means.
    ours_over_roof: float
    peer_over_roof: float
    speedup: float


def peer_ratios(ours: Sequence[Result], theirs: Sequence[PeerResult]) -> list[PeerRatio]:
    """For each peer and for each case's best native one: a row for each operator, then one for `all`."""
    own = {(r.op, r.case): (r.median_us, r.roof_us) for r in headlines(ours) if r.median_us and r.roof_us}
    times: dict[str, dict[tuple[str, str], float]] = {}
    for result in theirs:
        key = (result.op, result.case)
        if result.median_us and key in own:
            for name in [result.peer, *([BEST_NATIVE] if result.peer in NATIVE_PEERS else [])]:
                known = times.setdefault(name, {})
                known[key] = min(result.median_us, known.get(key, result.median_us))
    rows = []
    for name in filter(times.__contains__, [*PEERS, BEST_NATIVE]):
        for op in [*sorted({op for op, _ in times[name]}), "all"]:
            keys = [key for key in times[name] if op in (key[0], "all")]
            ours_mean = statistics.geometric_mean(own[key][0] / own[key][1] for key in keys)
            peer_mean = statistics.geometric_mean(times[name][key] / own[key][1] for key in keys)
            rows.append(PeerRatio(name, op, len(keys), ours_mean, peer_mean, peer_mean / ours_mean))
    return rows
