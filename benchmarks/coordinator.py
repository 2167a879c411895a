"""How many results a second the coordinator handles, and how its time and memory grow with the number of jobs.

Ray, the actors, the card locks, validation and the store are real. Only the measurement is a stand-in.
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.stand_in import StandIn, stand_in_offer
from farm.engine.coordinator import Coordinator
from farm.engine.policy import Policy
from farm.model.base import content_hash
from farm.model.fleet import Machine
from farm.model.job import Candidate, Job, Submission
from farm.store.blobs import add_blobs
from farm.store.database import Store
from farm.store.results import status_counts
from farm.workers.actor import QUICK_S
from farm.workers.ray.link import RayLink
from farm.workers.ray.node import NodeSpec, RayNode

BLOB = b"{}"
MIN_RESULTS_PER_S = 500
# Ten times the jobs may cost this many times as much per job, for the noise of a shared machine.
LINEAR_SLACK = 1.2


class Figures(NamedTuple):
    jobs: int
    seconds: float
    cpu_seconds: float
    peak_mib: float
    store_mib: float


def submission_of(cases: int) -> Submission:
    candidates = (Candidate(source_hash=content_hash(BLOB)),)
    jobs = [Job(op="Op", case=f"case{n}", case_hash=content_hash(BLOB), candidates=candidates) for n in range(cases)]
    return Submission(jobs=jobs)


def measure(jobs: int, adapters: int, pause_s: float) -> Figures:
    process = psutil.Process()
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder) / "farm.sqlite") as store:
        os.environ["FARM_LOCK_DIR"] = folder
        add_blobs(store, [BLOB])
        stand_ins = partial(RayLink, measurer=partial(StandIn, pause_s=pause_s))
        with (
            RayNode(NodeSpec()) as node,
            node.connected(),
            Coordinator(store, Policy(wait_s=0), stand_ins, head=True) as coordinator,
        ):
            offers = [stand_in_offer(number) for number in range(adapters)]
            coordinator.fleet.admit(Machine(name="bench", instance="", node=node.info.id, offers=offers), local=True)

            def sweep(cases: int) -> tuple[str, int]:
                run, peak = coordinator.submit(submission_of(cases)).run, 0
                while not (progress := coordinator.progress(run)).ended:
                    peak = max(peak, process.memory_info().rss)
                    time.sleep(0.2)
                if progress.run.state != "done":
                    raise SystemExit("\n".join(progress.notes))
                return run, peak

            # Starts the actors, which would otherwise flatter the longer sweep.
            sweep(20)
            started, cpu = time.monotonic(), time.process_time()
            run, peak = sweep(jobs // adapters)
            seconds, cpu = time.monotonic() - started, time.process_time() - cpu
        stored = status_counts(store, run)
        if stored != {"ok": jobs // adapters * adapters}:
            raise SystemExit(f"the store holds {stored}")
        return Figures(stored["ok"], seconds, cpu, peak / 2**20, store.path.stat().st_size / 2**20)


def report(label: str, jobs: int, adapters: int, pause_s: float = 0) -> Figures:
    # A process for each sweep, so that one's memory does not count towards the next.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        row = pool.submit(measure, jobs, adapters, pause_s).result()
    print(
        f"| {label} | {row.jobs:,} | {row.seconds:.1f} s | {row.jobs / row.seconds:.0f} |"
        f" {1000 * row.cpu_seconds / row.jobs:.2f} ms | {row.peak_mib:.0f} MiB | {row.store_mib:.0f} MiB |",
        flush=True,
    )
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--adapters", type=int, default=8)
    options = parser.parse_args()
    print("| Stand-in | Jobs | Time | Results a second | Coordinator CPU per result | Peak memory | Store |")
    print("|---|---|---|---|---|---|---|")
    rows = [report("Instant", jobs, options.adapters) for jobs in sorted(options.jobs)]
    # Instant jobs share calls and real ones do not, so this row is the one to size a farm by.
    report("One job per call", rows[0].jobs // 2, options.adapters, QUICK_S)
    first, last = rows[0], rows[-1]
    growth = {"time": last.seconds / first.seconds, "memory": last.peak_mib / first.peak_mib}
    print(f"\n{last.jobs / first.jobs:g}x the jobs:", ", ".join(f"{n:.1f}x the {what}" for what, n in growth.items()))
    if min(row.jobs / row.seconds for row in rows) < MIN_RESULTS_PER_S:
        raise SystemExit(f"missed: fewer than {MIN_RESULTS_PER_S} results a second")
    if max(growth.values()) > LINEAR_SLACK * last.jobs / first.jobs:
        raise SystemExit("missed: growth is worse than linear")


if __name__ == "__main__":
    main()
