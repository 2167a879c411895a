"""Fills a store without measuring: with given results, or with as many made-up ones as a benchmark needs."""

import json
import random
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from farm.model.adapter import Adapter
from farm.model.base import content_hash
from farm.model.job import Candidate, Job
from farm.model.result import Result, standing
from farm.model.run import Run
from farm.store.database import Store
from farm.store.results import record_results
from farm.store.runs import create_run, pending_jobs

CASES = 78
_ROUNDS = (1.0, 1.004, 0.997, 1.002, 0.995, 1.001, 0.999, 1.006, 1.0, 0.998, 1.0)
_SOURCE = content_hash(b"source")


def store_run(store: Store, name: str, results: Sequence[Result], **fields: Any) -> str:
    """Store a finished run with one job per result, and return its id."""
    by_adapter: dict[str, list[Result]] = {}
    for result in results:
        by_adapter.setdefault(result.adapter.id, []).append(result)
    run = Run.model_validate({"run": name, "state": "done", "created_at": datetime.now(UTC), **fields})
    with store.transaction():
        create_run(store, run, [(own[0].adapter, [_job_of(result) for result in own]) for own in by_adapter.values()])
        ordered = [result for own in by_adapter.values() for result in own]
        for stored, result in zip(pending_jobs(store, name), ordered, strict=True):
            record_results(store, stored.id, [result])
    return name


def build_store(path: Path, results: int = 1_000_000, adapters: int = 100) -> list[str]:
    """Hourly runs of every case on every adapter, until there are that many results. Returns their ids, oldest first.

    The rows are those that `record_results` writes, without raw samples. Each is filled in from a
    validated result, because validating a million would take most of the time.
    """
    fleet = [_adapter(index) for index in range(adapters)]
    jobs = [_job(index) for index in range(CASES)]
    series = [_result(job, adapter) for adapter in fleet for job in jobs]
    documents = [result.model_dump(mode="json", exclude={"samples"}) for result in series]
    count = -(-results // len(series))
    noise = random.Random(0)
    ids = []
    with Store(path) as store:
        for pragma in ("synchronous = OFF", "cache_size = -1000000"):
            store.query(f"PRAGMA {pragma}")
        for index in range(count):
            when = datetime.now(UTC) - timedelta(hours=count - index)
            run = Run(run=content_hash(b"%d" % index)[:12], state="done", created_at=when, finished_at=when)
            ids.append(run.run)
            with store.transaction():
                create_run(store, run, [(adapter, jobs) for adapter in fleet])
                job_ids = sorted(store.query("UPDATE jobs SET done = 1 WHERE run = ? RETURNING id", [run.run]))
                store.execute_many(
                    "INSERT INTO results (run, job, adapter, card, op, case_name, status, standing, median_us,"
                    " selection_us, measured_at, document)"
                    f" VALUES (?, ?, ?, ?, ?, ?, 'ok', {standing('ok', timed=True)}, ?, ?, ?, ?)",
                    (
                        (run.run, job, *_columns(result, document, noise.lognormvariate(0, 0.01), when))
                        for (job,), result, document in zip(job_ids, series, documents, strict=True)
                    ),
                )
    return ids


def _job_of(result: Result) -> Job:
    candidate = Candidate(source_hash=result.source_hash, tunables=result.tunables)
    return Job(op=result.op, case=result.case, case_hash=result.case_hash, candidates=(candidate,))


def _columns(result: Result, document: dict[str, object], factor: float, when: datetime) -> tuple[object, ...]:
    rounds = [round(time * factor, 3) for time in result.round_us]
    median = rounds[0]
    changed = {"median_us": median, "selection_us": median, "round_us": rounds, "measured_at": when.isoformat()}
    text = json.dumps(document | changed, separators=(",", ":"))
    return result.adapter.id, result.adapter.card, result.op, result.case, median, median, when.timestamp(), text


def _adapter(index: int) -> Adapter:
    host, vendor = f"host{index // 4}", f"vendor{index % 4}"
    card = f"{host}/gpu{index % 4}"
    return Adapter(
        id=f"{card}/vulkan/1.{index % 3}",
        card=card,
        host=host,
        vendor=vendor,
        device=f"{vendor} model {index % 8}",
        driver=f"1.{index % 3}",
        backend="Vulkan",
    )


def _job(index: int) -> Job:
    name = f"rows_{256 * (index + 1)}_cols_4096"
    candidates = (Candidate(source_hash=_SOURCE),)
    return Job(op=f"Op{index % 5}", case=name, case_hash=content_hash(name.encode()), candidates=candidates)


def _result(job: Job, adapter: Adapter) -> Result:
    time = round(random.Random(job.case + adapter.device).uniform(6, 50), 3)
    return Result.of(
        job,
        adapter,
        status="ok",
        variant="general",
        cache="cold",
        timer="timestamps",
        median_us=time,
        round_us=[time * wobble for wobble in _ROUNDS],
        roof_us=5.5,
        roof_round_us=[round(5.5 * wobble, 3) for wobble in _ROUNDS],
        gbps=4000 / time,
        traffic_bytes=4_000_000,
        kernel_hash=content_hash(job.case_hash.encode()),
        versions={"farm": "0.1.0", "wgpu": "0.33.0"},
    )
