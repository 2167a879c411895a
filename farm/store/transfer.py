"""Whole runs as one value, which another store can take in."""

import re
from collections.abc import Iterable
from typing import Final, Literal, Self

from pydantic import ValidationError, model_validator

from farm.model.adapter import Adapter
from farm.model.base import Hash, Items, Model, content_hash
from farm.model.errors import InputError
from farm.model.job import Job
from farm.model.parsing import first_problem
from farm.model.result import Result
from farm.model.run import UNFINISHED, Run
from farm.store.blobs import add_blobs, load_blob
from farm.store.database import Store
from farm.store.results import load_results, record_results
from farm.store.runs import create_run, find_run, run_adapters

ARCHIVE_FORMAT: Final = 2
ImportOutcome = Literal["added", "completed", "unchanged"]


class PackedJob(Model):
    job: Job
    # None until the job is done.
    results: Items[Result] | None


class PackedAdapter(Model):
    adapter: Adapter
    jobs: Items[PackedJob]

    @model_validator(mode="after")
    def _results_belong(self) -> Self:
        for packed in self.jobs:
            expected = (self.adapter.id, packed.job.op, packed.job.case, packed.job.case_hash)
            for result in packed.results or []:
                if (result.adapter.id, result.op, result.case, result.case_hash) != expected:
                    raise ValueError(
                        f"the result for {result.op:.200} {result.case:.200} belongs to another job or adapter"
                    )
        return self


class PackedRun(Model):
    run: Run
    adapters: Items[PackedAdapter]

    @property
    def jobs(self) -> list[PackedJob]:
        return [job for adapter in self.adapters for job in adapter.jobs]

    @model_validator(mode="after")
    def _can_be_stored(self) -> Self:
        # An id also names a folder of tensors, which is removed once they are collected.
        if self.run.run == "latest" or not re.fullmatch(r"[\w-]{1,64}", self.run.run):
            raise ValueError(f"{self.run.run[:80]!r} cannot be a run's id")
        if len({packed.adapter.id for packed in self.adapters}) != len(self.adapters):
            raise ValueError("an adapter is listed twice")
        return self


class Archive(Model):
    # Format 2 adds fields to results, jobs and capabilities. Their defaults are right for format 1.
    farm_export: Literal[1, 2]
    runs: Items[PackedRun]
    # Cases and operator folders, which are JSON text, by hash.
    blobs: dict[Hash, str]

    @model_validator(mode="after")
    def _blobs_are_whole(self) -> Self:
        for name, text in self.blobs.items():
            if content_hash(text.encode()) != name:
                raise ValueError(f"blob {name} does not match its hash")
        if missing := _blob_names(self.runs) - self.blobs.keys():
            raise ValueError(f"blob {min(missing)} is missing")
        return self


def pack_runs(store: Store, references: Iterable[str]) -> Archive:
    with store.snapshot() as view:
        runs = [_pack(view, run) for run in dict.fromkeys(find_run(view, name).run for name in references)]
        blobs = {name: load_blob(view, name).decode() for name in sorted(_blob_names(runs))}
    return Archive(farm_export=ARCHIVE_FORMAT, runs=runs, blobs=blobs)


def unpack_runs(store: Store, archive: Archive) -> list[tuple[str, ImportOutcome]]:
    """Store every run, or none. A run that is there already gains only the results that it lacks."""
    with store.transaction():
        add_blobs(store, (text.encode() for text in archive.blobs.values()))
        return [(packed.run.run, _unpack(store, packed)) for packed in archive.runs]


def _pack(store: Store, run_id: str) -> PackedRun:
    results = iter(load_results(store, run_id, samples=True))
    counts = dict(store.query("SELECT job, count(*) FROM results WHERE run = ? GROUP BY job", [run_id]))
    jobs: dict[str, list[PackedJob]] = {}
    for job, adapter, done, document in store.query(
        "SELECT id, adapter, done, document FROM jobs WHERE run = ? ORDER BY id", [run_id]
    ):
        own = [next(results) for _ in range(counts.get(job, 0))] if done else None
        jobs.setdefault(adapter, []).append(PackedJob(job=store.parse(Job, document, "jobs", run_id), results=own))
    adapters = {adapter.id: adapter for adapter in run_adapters(store, run_id)}
    if missing := jobs.keys() - adapters.keys():
        raise store.damaged("run_adapters", run_id, f"{min(missing)} is missing")
    try:
        packed = [PackedAdapter(adapter=adapters[name], jobs=jobs.get(name, [])) for name in {**jobs, **adapters}]
        return PackedRun(run=find_run(store, run_id), adapters=packed)
    except ValidationError as error:
        raise store.damaged("results", run_id, first_problem(error)) from error


def _unpack(store: Store, packed: PackedRun) -> ImportOutcome:
    run = packed.run
    if run.state in UNFINISHED:
        # Nobody works on it here, and a head must not pick up a stranger's jobs by itself.
        run = run.model_copy(update={"state": "incomplete"})
    is_new = not store.query("SELECT 1 FROM runs WHERE run = ?", [run.run])
    if is_new:
        create_run(store, run, [(each.adapter, [job.job for job in each.jobs]) for each in packed.adapters])
    else:
        _check_same_run(_pack(store, run.run), packed, store)
    rows = store.query("SELECT id FROM jobs WHERE run = ? ORDER BY id", [run.run])
    added = [
        record_results(store, job_id, job.results)
        for (job_id,), job in zip(rows, packed.jobs, strict=True)
        if job.results is not None
    ]
    if is_new:
        return "added"
    if not any(added):
        return "unchanged"
    store.query("UPDATE runs SET state = ?, document = ? WHERE run = ?", [run.state, run.model_dump_json(), run.run])
    return "completed"


def _check_same_run(ours: PackedRun, theirs: PackedRun, store: Store) -> None:
    def summary(job: PackedJob) -> list[Result]:
        # One store may have thinned its raw samples.
        return [result.model_copy(update={"samples": None}) for result in job.results or []]

    def conflict(one: PackedJob, other: PackedJob) -> bool:
        return one.job != other.job or bool(one.results and other.results and summary(one) != summary(other))

    if len(ours.jobs) != len(theirs.jobs) or any(map(conflict, ours.jobs, theirs.jobs)):
        raise InputError(f"run {ours.run.run} is in {store.path} with other jobs or results; nothing was imported")


def _blob_names(runs: Iterable[PackedRun]) -> set[str]:
    return {name for run in runs for packed in run.jobs for name in packed.job.blobs}
