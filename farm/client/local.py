"""The Farm on a store: all that a head does, and all that a command does without one.

Statistics, charts and the engine each take a while to load, so only the methods that need them import them.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Self

from farm.client import schedules
from farm.client.accepting import accept
from farm.client.messages import (
    Acceptance,
    Accepted,
    CompareQuery,
    HistoryQuery,
    Imported,
    Judgement,
    NewSchedule,
    ScheduleDetail,
    ScheduleStatus,
)
from farm.engine.stored_runs import cancel_stored, stored_progress
from farm.engine.tensors import discard_tensors, move_tensors
from farm.engine.winners import stored_winners
from farm.model.base import content_hash
from farm.model.defaults import RUNTIMES
from farm.model.errors import FarmError, InputError
from farm.model.fleet import AdapterHealth
from farm.model.guest import GuestList
from farm.store import guests
from farm.store.backups import back_up
from farm.store.baselines import list_baselines
from farm.store.blobs import add_blobs, load_blob
from farm.store.claims import abandoned_runs, refuse_if_live
from farm.store.deletion import delete_runs
from farm.store.results import load_results
from farm.store.runs import find_run, pending_job_ids, run_adapters
from farm.store.schedules import remove_schedule
from farm.store.summaries import summarize_runs
from farm.store.transfer import Archive, unpack_runs

if TYPE_CHECKING:
    from farm.engine.coordinator import Coordinator
    from farm.model.adapter import Offer
    from farm.model.filters import RunFilter
    from farm.model.fleet import Progress
    from farm.model.guest import Guest, IssuedInvitation, NewInvitation
    from farm.model.job import Job, Submission
    from farm.model.result import Result
    from farm.model.run import Run
    from farm.store.baselines import Baseline
    from farm.store.database import Store
    from farm.store.summaries import RunSummary
    from farm.verdicts.history import History
    from farm.verdicts.ranking import Ranking
    from farm.workers.ray.node import RayNode


class LocalFarm:
    """Without a coordinator, it starts one on Ray when there is something to measure, and ends it on exit."""

    url = None

    def __init__(
        self,
        store: Store,
        coordinator: Coordinator | None = None,
        icds: Sequence[Path] = (),
        runtimes: Sequence[str] = (),
    ) -> None:
        self.store = store
        self.coordinator = coordinator
        self._icds = icds
        self._runtimes = runtimes
        self._node: RayNode | None = None
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    @property
    def place(self) -> str:
        return f"the local store {self.store.path}"

    def upload(self, blobs: Mapping[str, bytes]) -> None:
        for name, content in blobs.items():
            if content_hash(content) != name:
                raise InputError(f"blob {name} does not match its hash")
        add_blobs(self.store, blobs.values())

    def submit(self, submission: Submission) -> Run:
        from farm.engine.assignment import choose_offers, runtimes_to_start

        selectors, runtimes = submission.adapters, submission.runtimes
        check = partial(choose_offers, selectors=selectors, runtimes=runtimes)
        return self._started(runtimes_to_start(selectors, runtimes), check).submit(submission)

    def resume(self, run: str, *, save_tensors: bool = False) -> Run:
        found = find_run(self.store, run)
        if found.state == "done":
            return found
        refuse_if_live(self.store, found.run)
        used = {adapter.runtime for adapter in run_adapters(self.store, found.run)}
        check = partial(_require_an_owing_adapter, self.store, found.run)
        coordinator = self._started([each for each in RUNTIMES if each in used], check)
        return coordinator.resume(found.run, save_tensors=save_tensors)

    def cancel(self, run: str) -> Run:
        return self.coordinator.cancel(run) if self.coordinator else cancel_stored(self.store, run)

    def progress(self, run: str, *, wait_s: float = 0) -> Progress:
        if self._node and not self._node.alive():
            raise FarmError(f"Ray stopped unexpectedly; `farm resume {run}` finishes the run")
        if self.coordinator:
            return self.coordinator.progress(run, wait_s)
        time.sleep(wait_s)
        progress = stored_progress(self.store, run)
        if progress.run.run in abandoned_runs(self.store, by_head=True):
            return progress.model_copy(update={"notes": ["its head has stopped; `farm serve` carries on with it"]})
        return progress

    def collect_tensors(self, run: str, destination: Path) -> None:
        move_tensors(self.store, find_run(self.store, run).run, destination)

    def adapters(self) -> list[AdapterHealth]:
        if self.coordinator:
            return self.coordinator.fleet.health()
        from farm.workers.discovery import discover

        return [AdapterHealth.online(offer) for offer in discover(self._icds, runtimes=self._runtimes)]

    def forget(self, machine: str) -> None:
        if not self.coordinator:
            raise FarmError(f"only a running head can forget {machine}: start `farm serve`, or give --address")
        self.coordinator.fleet.forget(machine)

    def invite(self, new: NewInvitation) -> IssuedInvitation:
        return guests.add_invitation(self.store, new)

    def guests(self) -> GuestList:
        with self.store.snapshot() as store:
            return GuestList(invitations=guests.list_invitations(store), guests=guests.list_guests(store))

    def revoke(self, invitation: str) -> None:
        guests.revoke_invitation(self.store, invitation)

    def trust(self, guest: str, *, trusted: bool = True) -> Guest:
        return guests.set_trust(self.store, guest, trusted)

    def forget_guest(self, guest: str) -> Guest:
        forgotten = guests.forget_guest(self.store, guest)
        if self.coordinator:
            self.coordinator.fleet.forget_guest(forgotten.id)
        return forgotten

    def runs(self, wanted: RunFilter) -> list[RunSummary]:
        with self.store.snapshot() as store:
            return summarize_runs(store, wanted)

    def results(self, run: str, *, samples: bool = False) -> list[Result]:
        with self.store.snapshot() as store:
            return load_results(store, find_run(store, run).run, samples=samples)

    def blobs(self, hashes: Iterable[str]) -> dict[str, bytes]:
        with self.store.snapshot() as store:
            return {name: load_blob(store, name) for name in hashes}

    def winners(self, jobs: Sequence[Job]) -> list[list[Result]]:
        with self.store.snapshot() as store:
            return stored_winners(store, jobs)

    def delete(self, runs: Sequence[str], *, with_baselines: bool = False) -> list[Run]:
        deleted = delete_runs(self.store, runs, with_baselines=with_baselines)
        for run in deleted:
            discard_tensors(self.store, run.run)
        return deleted

    def compare(self, query: CompareQuery) -> Judgement:
        from farm.client.judging import judge

        with self.store.snapshot() as store:
            return judge(store, query)

    def rank(self, runs: Sequence[str], by: str) -> Ranking:
        from farm.verdicts.ranking import rank_runs

        with self.store.snapshot() as store:
            return rank_runs(store, [find_run(store, run).run for run in runs], by)

    def history(self, query: HistoryQuery) -> list[History]:
        from farm.client.judging import histories

        with self.store.snapshot() as store:
            return histories(store, query)

    def accept_baselines(self, acceptance: Acceptance) -> Accepted:
        return accept(self.store, acceptance)

    def baselines(self, *, replaced: bool = False) -> list[Baseline]:
        with self.store.snapshot() as store:
            return list_baselines(store, replaced=replaced)

    def add_schedule(self, new: NewSchedule) -> ScheduleStatus:
        return schedules.add_schedule(self.store, new)

    def schedules(self) -> list[ScheduleStatus]:
        with self.store.snapshot() as store:
            return schedules.schedule_statuses(store)

    def schedule(self, name: str) -> ScheduleDetail:
        with self.store.snapshot() as store:
            return schedules.schedule_detail(store, name)

    def pause_schedule(self, name: str) -> None:
        schedules.pause_schedule(self.store, name)

    def resume_schedule(self, name: str) -> None:
        schedules.resume_schedule(self.store, name)

    def run_schedule_now(self, name: str) -> None:
        schedules.request_sweep(self.store, name)

    def remove_schedule(self, name: str) -> None:
        remove_schedule(self.store, name)

    def report(self, runs: Sequence[str]) -> str:
        from farm.reports.html.page import render_report

        with self.store.snapshot() as store:
            return render_report(store, runs)

    def export_runs(self, runs: Sequence[str]) -> bytes:
        from farm.reports.archive import export_archive

        with self.store.snapshot() as store:
            return export_archive(store, runs)

    def export_csv(self, runs: Sequence[str]) -> bytes:
        from farm.reports.csv_export import export_csv

        with self.store.snapshot() as store:
            return export_csv(store, runs)

    def import_runs(self, archive: Archive) -> list[Imported]:
        return [Imported(run=run, outcome=outcome) for run, outcome in unpack_runs(self.store, archive)]

    def metrics(self) -> bytes:
        from farm.reports.metrics.exposition import exposition

        with self.store.snapshot() as store:
            return exposition(store)

    def write_metric_history(self, output: IO[bytes], since: float = 0) -> None:
        from farm.reports.metrics.backfill import write_history

        with self.store.snapshot() as store:
            write_history(store, output, since)

    def backup(self, destination: Path) -> None:
        back_up(self.store, destination)

    def _started(self, runtimes: Sequence[str], check: Callable[[list[Offer]], object]) -> Coordinator:
        """`check` may refuse this machine's adapters before Ray is up. A running coordinator judges for itself."""
        if not self.coordinator:
            from farm.engine.embedded import through_ray

            self.coordinator, self._node = self._stack.enter_context(
                through_ray(self.store, self._icds, runtimes, check)
            )
        return self.coordinator


def _require_an_owing_adapter(store: Store, run_id: str, offers: list[Offer]) -> None:
    owing = {adapter for _, adapter in pending_job_ids(store, run_id)}
    if owing and owing.isdisjoint(offer.adapter.id for offer in offers):
        raise FarmError(
            f"run {run_id} needs {', '.join(sorted(owing))}, which this machine does not offer;"
            " give the --icd that it had, or if it ran on a head, start `farm serve` and resume it there"
        )
