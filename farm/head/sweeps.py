"""Takes a sweep from its firing to its verdict, one stored step at a time."""

import glob
import logging
import secrets
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from farm.client.local import LocalFarm
from farm.client.schedules import upcoming
from farm.engine.assignment import choose_offers
from farm.engine.intake import take_in
from farm.head.findings import assessments_of, settle, start_baselines, suspects_among
from farm.head.webhook import announcement
from farm.model.adapter import Offer
from farm.model.errors import FarmError
from farm.model.filters import matches
from farm.model.job import Submission
from farm.model.request import Prepared, Request
from farm.model.run import Run
from farm.model.schedule import Finding, Reason, Schedule, Sweep
from farm.store.announcements import add_announcement
from farm.store.database import Store, StoreError
from farm.store.findings import open_findings, replace_findings
from farm.store.fleet import list_fleet
from farm.store.guests import trust_in
from farm.store.results import status_counts
from farm.store.runs import find_run, pending_job_ids, run_adapters
from farm.store.schedules import cases_of_run, find_schedule, last_sweep, run_titled, save_sweep, update_schedule

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sweeper:
    farm: LocalFarm
    announce: bool
    read_files: Callable[[Request], Prepared] = take_in

    @property
    def store(self) -> Store:
        return self.farm.store

    def step(self, schedule: Schedule, now: datetime) -> None:
        """Do whatever the schedule is ready for. Safe to repeat, and to cut short at any point."""
        sweep = last_sweep(self.store, schedule.name, finished=False)
        submitted = sweep and (sweep.confirmation if sweep.state == "confirming" else sweep.run)
        if sweep and submitted:
            if (run := find_run(self.store, submitted)).state not in ("queued", "running"):
                self._review(sweep, run, now)
        # After a restart the machines need a moment to come back, or the sweep would leave them out.
        elif self._has_machines() and (sweep := sweep or self._fire(schedule, now)):
            self._submit(sweep, now)

    def _fire(self, schedule: Schedule, now: datetime) -> Sweep | None:
        chosen = self._chosen(schedule.request)
        new = sorted(chosen - set(schedule.known_adapters))
        reason = _reason(schedule, now, bool(new))
        if reason is None:
            return None
        sweep = Sweep(sweep=secrets.token_hex(6), schedule=schedule.name, reason=reason, started_at=now)
        try:
            scheduled = self._submission_of(schedule)
        except StoreError:
            raise
        except FarmError as error:
            sweep = sweep.model_copy(update={"error": str(error)})
        else:
            changes = {"schedule": schedule.name, "user": None, "title": f"{scheduled.title}, sweep {sweep.sweep}"}
            narrowed = _only_on(new) if reason == "new driver" else {}
            submission = Submission.model_validate({**scheduled.model_dump(), **changes, **narrowed})
            sweep = sweep.model_copy(update={"submission": submission})
        with self.store.transaction():
            # Forgetting replaced drivers makes a rollback count as a change too.
            kept = {health.offer.adapter.id for health in list_fleet(self.store)} & set(schedule.known_adapters)
            following = upcoming(find_schedule(self.store, schedule.name), now)
            answered = {} if reason == "new driver" else {"run_now": False, "next_at": following}
            update_schedule(self.store, schedule.name, known_adapters=sorted(kept | chosen), **answered)
            save_sweep(self.store, sweep)
        log.info("schedule %s fires (%s)", schedule.name, reason)
        return sweep

    def _submission_of(self, schedule: Schedule) -> Submission:
        if name := schedule.submission:
            return Submission.model_validate_json(self.farm.blobs([name])[name])
        prepared = self.read_files(schedule.request)
        self.farm.upload(prepared.blobs)
        return prepared.submission

    def _offers(self) -> list[Offer]:
        is_trusted = trust_in(self.store)
        online = [health.offer for health in self.farm.adapters() if health.state != "offline"]
        return [offer for offer in online if is_trusted(offer.adapter)]

    def _has_machines(self) -> bool:
        return bool(self.farm.coordinator and self.farm.coordinator.fleet.settled() and self._offers())

    def _chosen(self, request: Request) -> set[str]:
        try:
            wanted = self._in_reach(request.adapters), self._runtimes_in_reach(request.runtimes)
            return {offer.adapter.id for offer in choose_offers(self._offers(), *wanted)}
        except FarmError:
            # Submitting fails with the same explanation, which the sweep then keeps.
            return set()

    def _in_reach(self, selectors: list[str]) -> list[str]:
        """Without the selectors whose adapters are all offline, which would fail the sweep on the others too."""
        online = [offer.adapter for offer in self._offers() if not offer.unusable]
        known = [health.offer.adapter for health in list_fleet(self.store)]
        return [
            selector
            for selector in selectors
            if any(matches(each, selector) for each in online) or not any(matches(each, selector) for each in known)
        ] or selectors

    def _runtimes_in_reach(self, runtimes: Sequence[str]) -> list[str]:
        return [each.removeprefix("runtime=") for each in self._in_reach([f"runtime={name}" for name in runtimes])]

    def _submit(self, sweep: Sweep, now: datetime) -> None:
        if sweep.submission is None:
            return self._end(sweep, now, sweep.error)
        # The head may have died between submitting the run and noting its id. The title is the sweep's alone.
        run = run_titled(self.store, sweep.submission.title)
        adapters, runtimes = (
            self._in_reach(sweep.submission.adapters),
            self._runtimes_in_reach(sweep.submission.runtimes),
        )
        submission = sweep.submission.model_copy(update={"adapters": adapters, "runtimes": runtimes})
        try:
            run = run or self.farm.submit(submission).run
        except StoreError:
            raise
        except FarmError as error:
            if not sweep.run:
                return self._end(sweep, now, str(error))
            own = [each for each in run_adapters(self.store, sweep.run) if not each.guest]
            concerns_own = any(matches(each, selector) for each in own for selector in sweep.submission.adapters)
            return self._conclude(sweep, now, str(error) if concerns_own else None)
        return save_sweep(self.store, sweep.model_copy(update={"confirmation" if sweep.run else "run": run}))

    def _review(self, sweep: Sweep, run: Run, now: datetime) -> None:
        if sweep.state == "measuring" and run.state != "cancelled" and sweep.submission:
            held = open_findings(self.store, sweep.schedule)
            if suspects := suspects_among(assessments_of(self.store, run.run), held):
                again = _confirmation(sweep.submission, suspects)
                return save_sweep(self.store, sweep.model_copy(update={"state": "confirming", "submission": again}))
        return self._conclude(sweep, now)

    def _conclude(self, sweep: Sweep, now: datetime, error: str | None = None) -> None:
        assert sweep.run
        first = assessments_of(self.store, sweep.run)
        second = assessments_of(self.store, sweep.confirmation) if sweep.confirmation else {}
        # One transaction, so that a finding is opened if and only if its announcement is queued.
        with self.store.transaction():
            start_baselines(self.store, sweep.run, first)
            findings, news = settle(first, second, self._still_watched(sweep.schedule, sweep.run))
            replace_findings(self.store, sweep.schedule, findings)
            if news and self.announce:
                add_announcement(self.store, sweep.sweep, announcement(sweep, news))
            self._end(sweep, now, error or self._shortfall(sweep.run, sweep.confirmation))
        if news:
            log.warning("schedule %s has %d new finding(s) in run %s", sweep.schedule, len(news), sweep.run)

    def _still_watched(self, schedule: str, run: str) -> list[Finding]:
        """No sweep would ever close the finding of a case that the schedule has lost, or of a retired adapter."""
        adapters = {health.offer.adapter.id for health in list_fleet(self.store)}
        cases = cases_of_run(self.store, run)
        held = open_findings(self.store, schedule)
        return [
            each
            for each in held
            if each.adapter.id in adapters and (each.is_of_adapter or (each.op, each.case) in cases)
        ]

    def _shortfall(self, first: str, second: str | None) -> str | None:
        for run in filter(None, (first, second)):
            state = find_run(self.store, run).state
            if state != "done" and not (state == "incomplete" and self._only_guests_owe(run)):
                return f"run {run} is {state}"
        if not {"ok", "wrong"} & status_counts(self.store, first).keys():
            return f"every job of run {first} was skipped or failed"
        return None

    def _only_guests_owe(self, run: str) -> bool:
        owing = {adapter for _, adapter in pending_job_ids(self.store, run)}
        return all(adapter.guest for adapter in run_adapters(self.store, run) if adapter.id in owing)

    def _end(self, sweep: Sweep, now: datetime, error: str | None) -> None:
        ending = {"state": "failed" if error else "succeeded", "error": error, "finished_at": now, "submission": None}
        with self.store.transaction():
            save_sweep(self.store, sweep.model_copy(update=ending))
            if not error:
                schedule = update_schedule(self.store, sweep.schedule, last_success_at=now)
                if sweep.reason != "new driver":
                    update_schedule(self.store, sweep.schedule, due_at=schedule.next_at)
        if error:
            log.warning("the sweep of schedule %s failed: %s", sweep.schedule, error)


def _reason(schedule: Schedule, now: datetime, has_new_driver: bool) -> Reason | None:
    if schedule.next_at and schedule.next_at <= now:
        return "cron"
    if schedule.run_now:
        return "run-now"
    return "new driver" if has_new_driver and schedule.on_new_driver and not schedule.paused else None


def _only_on(adapters: Iterable[str]) -> dict[str, object]:
    return {
        "adapters": [f"id={glob.escape(adapter)}" for adapter in sorted(set(adapters))],
        "runtimes": [],
        "shard": False,
    }


def _confirmation(submission: Submission, suspects: Sequence[Finding]) -> Submission:
    """The very same jobs, whatever has become of the files since, in every configuration of the suspected cases."""
    cases = {(finding.op, finding.case) for finding in suspects}
    everything = any(finding.is_of_adapter for finding in suspects)
    changes = {
        "jobs": [job for job in submission.jobs if everything or (job.op, job.case) in cases],
        "title": f"{submission.title} (confirmation)",
    }
    return submission.model_copy(update={**changes, **_only_on(finding.adapter.id for finding in suspects)})
