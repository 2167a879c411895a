"""What a user does to schedules. The store is the only link to the head, which need not be running."""

import re
from datetime import UTC, datetime

from farm.client.cron import next_firing, time_zone
from farm.client.messages import ScheduleStatus
from farm.engine.preparing import prepare
from farm.model.errors import InputError
from farm.model.request import Request
from farm.model.schedule import Schedule, Sweep
from farm.store.database import Store
from farm.store.findings import open_findings
from farm.store.fleet import list_fleet
from farm.store.schedules import find_schedule, insert_schedule, last_sweep, list_schedules, update_schedule

_NAME = re.compile(r"\w[\w.-]{0,63}")


def add_schedule(
    store: Store,
    name: str,
    request: Request,
    cron: str | None,
    timezone: str = "UTC",
    on_new_driver: bool = False,
    now: datetime | None = None,
) -> tuple[Schedule, list[str]]:
    """Check everything that can be checked before the first firing. Returns it with the case files' warnings."""
    if not _NAME.fullmatch(name):
        raise InputError(f"a schedule's name is up to 64 letters, digits, '_', '.' or '-', not {name!r}")
    if cron is None and not on_new_driver:
        raise InputError("a schedule needs --cron, --on-new-driver or both")
    time_zone(timezone)
    first = None if cron is None else next_firing(cron, timezone, now or datetime.now(UTC))
    warnings = prepare(request).warnings
    schedule = Schedule(
        name=name,
        cron=cron,
        timezone=timezone,
        on_new_driver=on_new_driver,
        request=_anchored(request).model_dump(mode="json"),
        next_at=first,
        due_at=first,
        known_adapters=[health.offer.adapter.id for health in list_fleet(store)],
    )
    insert_schedule(store, schedule)
    return schedule, warnings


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
    return [_status(store, each, last_sweep(store, each.name, finished=True)) for each in list_schedules(store)]


def _anchored(request: Request) -> Request:
    # The head has another working folder. Links are left unresolved, so that one can be pointed at a new release.
    paths = [path.absolute() for path in request.paths]
    return request.model_copy(update={"paths": paths, "kernels": request.kernels and request.kernels.absolute()})


def _status(store: Store, schedule: Schedule, last: Sweep | None) -> ScheduleStatus:
    due = schedule.run_now or (schedule.next_at is not None and schedule.next_at <= datetime.now(UTC))
    running = last_sweep(store, schedule.name, finished=False) is not None
    return ScheduleStatus(
        **schedule.model_dump(include=set(ScheduleStatus.model_fields)),
        state="running" if running else "due" if due else "paused" if schedule.paused else "waiting",
        last_run=last.run if last else None,
        last_error=last.error if last else None,
        open_findings=len(open_findings(store, schedule.name)),
    )
