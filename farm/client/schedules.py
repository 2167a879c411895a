"""What a user does to schedules. The store is the only link to the head, which need not be running."""

import re
from datetime import UTC, datetime

from farm.client.cron import next_firing, time_zone
from farm.client.messages import NewSchedule, ScheduleDetail, ScheduleState, ScheduleStatus
from farm.engine.stored_runs import require_blobs
from farm.model.base import content_hash
from farm.model.errors import InputError
from farm.model.job import Submission
from farm.model.schedule import Schedule, gravest_first
from farm.store.blobs import add_blobs
from farm.store.database import Store
from farm.store.findings import open_findings
from farm.store.fleet import list_fleet
from farm.store.schedules import (
    find_schedule,
    insert_schedule,
    last_sweep,
    latest_sweeps,
    list_schedules,
    update_schedule,
)

_NAME = re.compile(r"\w[\w.-]{0,63}")
_SHOWN_SWEEPS = 10


def add_schedule(store: Store, new: NewSchedule, now: datetime | None = None) -> ScheduleStatus:
    """Checks all that needs no operator. The caller has read the request's files."""
    if not _NAME.fullmatch(new.name):
        raise InputError(f"a schedule's name is up to 64 letters, digits, '_', '.' or '-', not {new.name!r}")
    if new.cron is None and not new.on_new_driver:
        raise InputError("a schedule needs --cron, --on-new-driver or both")
    time_zone(new.timezone)
    first = None if new.cron is None else next_firing(new.cron, new.timezone, now or datetime.now(UTC))
    with store.transaction():
        schedule = Schedule(
            **new.model_dump(exclude={"submission"}),
            submission=_keep(store, new.submission) if new.submission else None,
            next_at=first,
            due_at=first,
            known_adapters=[health.offer.adapter.id for health in list_fleet(store)],
        )
        insert_schedule(store, schedule)
    return _status(store, schedule)


def pause_schedule(store: Store, name: str) -> None:
    update_schedule(store, name, paused=True, run_now=False, next_at=None, due_at=None)


def resume_schedule(store: Store, name: str) -> None:
    """Firings that fell in the pause are not made up for."""
    with store.transaction():
        schedule = find_schedule(store, name)
        if schedule.paused:
            first = upcoming(schedule.model_copy(update={"paused": False}), datetime.now(UTC))
            update_schedule(store, name, paused=False, next_at=first, due_at=first)


def request_sweep(store: Store, name: str) -> None:
    update_schedule(store, name, run_now=True)


def upcoming(schedule: Schedule, after: datetime) -> datetime | None:
    return next_firing(schedule.cron, schedule.timezone, after) if schedule.cron and not schedule.paused else None


def schedule_statuses(store: Store) -> list[ScheduleStatus]:
    return [_status(store, each) for each in list_schedules(store)]


def schedule_detail(store: Store, name: str) -> ScheduleDetail:
    status = _status(store, find_schedule(store, name))
    sweeps = [each.model_copy(update={"submission": None}) for each in latest_sweeps(store, name, _SHOWN_SWEEPS)]
    return ScheduleDetail(**dict(status), findings=gravest_first(open_findings(store, name)), sweeps=sweeps)


def _keep(store: Store, submission: Submission) -> str:
    """As a blob, because a head reads every schedule twice a second."""
    require_blobs(store, submission)
    if submission.jobs[0].kind != "measure":
        raise InputError("a schedule's jobs must be of kind measure")
    blob = submission.model_dump_json(exclude_defaults=True).encode()
    add_blobs(store, [blob])
    return content_hash(blob)


def _status(store: Store, schedule: Schedule) -> ScheduleStatus:
    last = last_sweep(store, schedule.name, finished=True)
    return ScheduleStatus(
        **schedule.model_dump(include=set(ScheduleStatus.model_fields)),
        copied=schedule.submission is not None,
        state=_state(store, schedule),
        last_run=last.run if last else None,
        last_error=last.error if last else None,
        open_findings=len(open_findings(store, schedule.name)),
    )


def _state(store: Store, schedule: Schedule) -> ScheduleState:
    if last_sweep(store, schedule.name, finished=False):
        return "running"
    if schedule.run_now or (schedule.next_at and schedule.next_at <= datetime.now(UTC)):
        return "due"
    return "paused" if schedule.paused else "waiting"
