"""Batches on a browser's coarse timestamps, beside the very same batches timed finely.

`python -m benchmarks.coarse_timer [--runtime dawn] [--case GLOB]`. The device's timestamps are masked as Chrome masks
them, and the farm is not told. The exit code is 1 if a case gets no batched time, or one that is over 5% off.
"""

import statistics
import time
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Annotated, Any, NamedTuple, cast

import typer

from benchmarks.shared import best_offer
from farm.cases.selection import Selected, select_cases
from farm.measure.measurer import Measurer
from farm.model.base import content_hash
from farm.model.job import Candidate, Job
from farm.model.result import Result
from farm.ops.folders import find_sources
from farm.runtimes.choice import open_device
from farm.runtimes.runtime import ComputePass, Device, Launch, Repeat, Timestamps
from farm.workers.card_lock import hold_card

STEP_NS = 65536
ALLOWED = 0.05


class Round(NamedTuple):
    timed: ComputePass
    size: int
    fine_us: float
    coarse_us: float


class Coarsened:
    """A device with Chrome's timestamps, which keeps what the fine ones said of each round."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self.rounds: list[Round] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self._device, name)

    def time_launches(self, launches: Iterable[Launch], counts: Sequence[int], *, overlap: bool) -> Timestamps:
        launches = list(launches)
        ticks, tick_ns, wall_us = self._device.time_launches(launches, counts, overlap=overlap)
        fine = [round(tick * tick_ns) if tick_ns != 1 else tick for tick in ticks]
        coarse = [tick // STEP_NS * STEP_NS for tick in fine]
        batch = launches[len(launches) // 2]
        for repeat in batch.between:
            size = counts[0] + cast(Repeat, repeat).times
            # A round is taken again if its batch was too short, and the last one counts.
            if self.rounds and self.rounds[-1].timed is batch.timed:
                self.rounds.pop()
            times = (_launch_us(launches, batch.timed, stamps, size) for stamps in (fine, coarse))
            self.rounds.append(Round(batch.timed, size, *times))
        return Timestamps(coarse, 1.0, wall_us)


def _launch_us(launches: Sequence[Launch], timed: ComputePass, stamps_ns: Sequence[int], size: int) -> float:
    each = len(stamps_ns) // len(launches)
    own = [(launch.timed is timed, stamps_ns[each * n : each * (n + 1)]) for n, launch in enumerate(launches)]
    batch_ns = statistics.median(stamps[-1] - stamps[0] for real, stamps in own if real)
    dry_ns = min((stamps[-1] - stamps[1] for real, stamps in own if not real), default=0)
    return (batch_ns - dry_ns) / size / 1000


def reported_rounds(rounds: Sequence[Round], result: Result) -> list[Round]:
    """They are the kernel's last rounds that have a round of the roof after them."""
    marked = [(each, each.timed.program.hash == result.kernel_hash) for each in rounds]
    found = [each for (each, own), (_, next_own) in pairwise(marked) if own and not next_own][-len(result.round_us) :]
    # The farm adds the steps by which it may be out, and nothing else.
    if len(found) != len(result.round_us) or any(
        not -0.001 < us - each.coarse_us < 2 * STEP_NS / 1000 / each.size + 0.001
        for each, us in zip(found, result.round_us, strict=True)
    ):
        raise ValueError("the reported rounds are not those that the device saw")
    return found


def main(
    runtime: str = "wgpu",
    case: Annotated[list[str] | None, typer.Option(help="A glob. The default is every fourth case.")] = None,
    icd: str | None = None,
    seconds: Annotated[float, typer.Option(help="Begin no case after this long.")] = 85,
) -> None:
    started, sources = time.monotonic(), find_sources()
    cases = select_cases(sources, suite="founding", globs=case or ()).cases[:: 1 if case else 4]
    offer = best_offer(runtime, icd)
    blobs = {source.hash: source.blob for source in sources.values()}

    def job_of(selected: Selected) -> Job:
        blob = selected.case.to_blob()
        blobs[content_hash(blob)] = blob
        candidates = (Candidate(source_hash=sources[selected.op].hash),)
        return Job(op=selected.op, case=selected.case.name, case_hash=content_hash(blob), candidates=candidates)

    print(f"{offer.adapter.device}, {offer.adapter.driver}, {runtime}. Times are µs per launch.")
    print(f"{'case':56}{'batch':>7}{'coarse':>10}{'fine':>10}{'off':>8}{'one hot':>10}{'of roof':>9}{'took':>7}")
    differences, faults = [], 0
    with hold_card(offer):
        device = open_device(offer)
        coarsened = Coarsened(device)
        batched, single = (Measurer(offer, blobs.__getitem__, each) for each in (cast(Device, coarsened), device))
        for selected in cases:
            if (began := time.monotonic()) > started + seconds:
                break
            name, job = f"{selected.op} {selected.case.name}"[:55], job_of(selected)
            coarsened.rounds.clear()
            [result] = batched.run(job)
            took_s = time.monotonic() - began
            try:
                if not result.median_us or (result.timer, result.timer_step_us) != ("batched", STEP_NS / 1000):
                    raise ValueError(result.reason or f"timed by {result.timer}, in steps of {result.timer_step_us} µs")
                rounds = reported_rounds(coarsened.rounds, result)
            except ValueError as fault:
                faults += 1
                print(f"{name:56}FAILED: {fault}", flush=True)
                continue
            fine_us = statistics.median(each.fine_us for each in rounds)
            differences.append(result.median_us / fine_us - 1)
            print(
                f"{name:56}{rounds[-1].size:7}{result.median_us:10.2f}{fine_us:10.2f}{differences[-1]:+8.1%}"
                f"{single.run(job)[0].hot_us or float('nan'):10.2f}{result.roof_share or 0:9.0%}{took_s:6.1f}s",
                flush=True,
            )
        device.close()
    if not differences:
        raise SystemExit("No case got a batched time.")
    worst = max(differences, key=abs)
    print(f"{len(differences)} of {len(cases)} cases compared in {time.monotonic() - started:.0f} s; {faults} failed.")
    print(f"Coarse against fine: worst {worst:+.1%}, median {statistics.median(differences):+.1%}.")
    raise typer.Exit(int(bool(faults) or abs(worst) > ALLOWED))


if __name__ == "__main__":
    typer.run(main)
