"""Runs a submission's cases through the installed peer libraries, on the card that ran ours."""

import os
import statistics
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

from farm.model.adapter import Adapter, Offer
from farm.model.errors import FarmError, InputError
from farm.model.job import Job
from farm.model.peer import NATIVE_PEERS, PEERS, PeerResult
from farm.model.request import Prepared
from farm.model.result import Result, Status, headlines
from farm.workers.card_lock import hold_card
from farm.workers.child import Child
from farm.workers.discovery import discover
from farm.workers.faults import Hung

if TYPE_CHECKING:
    from farm.measure.measurer import Measurer

_MAX_COMPILERS = 8
BEST_NATIVE = "best native"
# In a child process: the blobs that it has been sent.
_blobs: dict[str, bytes] = {}


class PeerRatio(NamedTuple):
    """One peer against our kernels, over the cases that both timed."""

    peer: str
    op: str
    cases: int
    # Geometric means.
    ours_over_roof: float
    peer_over_roof: float
    speedup: float


def installed_peers(asked: Sequence[str]) -> list[str]:
    for name in asked:
        if name not in PEERS:
            raise InputError(f"--peer: no peer is called {name!r}; there are {', '.join(PEERS)}")
        if not find_spec(PEERS[name]):
            raise FarmError(f"--peer {name} needs the package {PEERS[name]}, which is not installed")
    found = list(asked) or [name for name, module in PEERS.items() if find_spec(module)]
    if not found:
        raise FarmError("no peer is installed; add one of the extras `torch`, `cupy` or `onnxruntime`")
    return found


def run_peers(
    prepared: Prepared,
    adapter: Adapter,
    peers: Sequence[str],
    progress: Callable[[int, int], None],
    on_wait: Callable[[], None],
) -> list[PeerResult]:
    offers = discover(runtimes=[adapter.runtime])
    offer = next(each for each in offers if each.adapter.id == adapter.id)
    cards = {each.adapter.card for each in offers if not each.adapter.software} or {adapter.card}
    jobs = list({(job.op, job.case): job for job in prepared.submission.jobs}.values())
    if "torch-compile" in peers and not adapter.software:
        with hold_card(offer, on_wait):
            _fill_compile_cache(offer, jobs, prepared)
    results = []
    with Child() as child:
        for done, job in enumerate(jobs):
            progress(done, len(jobs))
            for name in peers:
                if name == "onnxruntime" and cards != {adapter.card}:
                    reason = "it cannot be pinned to a card, and may choose another"
                    results.append(PeerResult(op=job.op, case=job.case, peer=name, status="skipped", reason=reason))
                    continue
                with hold_card(offer, on_wait):
                    results.append(_ask(child, offer, job, prepared, name, only_compile=False))
    return results


def standings(ours: Sequence[Result], theirs: Sequence[PeerResult]) -> list[PeerRatio]:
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


def _fill_compile_cache(offer: Offer, jobs: Sequence[Job], prepared: Prepared) -> None:
    """PyTorch takes seconds to compile a case. That can happen side by side, while nothing is being timed."""
    count = min(_MAX_COMPILERS, (os.cpu_count() or 1) // 2, len(jobs) // 4)

    def compile_share(first: int) -> None:
        with Child() as child:
            for job in jobs[first::count]:
                _ask(child, offer, job, prepared, "torch-compile", only_compile=True)

    if count > 1:
        with ThreadPoolExecutor(count) as pool:
            list(pool.map(compile_share, range(count)))


def _ask(child: Child, offer: Offer, job: Job, prepared: Prepared, name: str, only_compile: bool) -> PeerResult:
    blobs = {blob: prepared.blobs[blob] for blob in job.blobs}
    try:
        return child.call(_measure, offer, job, blobs, name, only_compile, timeout_s=job.settings.timeout_s)
    except FarmError as fault:
        child.close()
        status: Status = "timeout" if isinstance(fault, Hung) else "crashed"
        return PeerResult(op=job.op, case=job.case, peer=name, status=status, reason=str(fault))


def _measure(offer: Offer, job: Job, blobs: dict[str, bytes], name: str, only_compile: bool) -> PeerResult:
    from farm.measure.peers.measuring import measure_peer

    _blobs.update(blobs)
    return measure_peer(_measurer(offer.model_dump_json()), job, name, only_compile)


@cache
def _measurer(offer: str) -> "Measurer":
    from farm.measure.measurer import Measurer

    return Measurer(Offer.model_validate_json(offer), _blobs.__getitem__)
