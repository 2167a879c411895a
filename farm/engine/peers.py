"""Runs a submission's cases through the installed peer libraries, on the card that ran ours."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

from farm.model.adapter import Adapter, Offer
from farm.model.errors import FarmError, InputError
from farm.model.job import Job
from farm.model.peer import PEERS, PeerResult
from farm.model.request import Prepared
from farm.model.result import Status
from farm.workers.card_lock import hold_card
from farm.workers.child import Child
from farm.workers.discovery import discover
from farm.workers.faults import Hung

if TYPE_CHECKING:
    from farm.measure.measurer import Measurer

_MAX_COMPILERS = 8
# In a child process: the blobs that it has been sent.
_blobs: dict[str, bytes] = {}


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
