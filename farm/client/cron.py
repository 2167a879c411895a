"""When a cron expression fires next."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from farm.model.errors import InputError


def time_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        raise InputError(f"--tz {name!r} is not a time zone; give a name such as UTC or Europe/Paris") from error


def next_firing(cron: str, timezone: str, after: datetime) -> datetime:
    """The first firing later than `after`, in UTC.

    As in Debian's cron, a time of day that a clock change skips fires straight after the change,
    and one that it repeats fires once.
    """
    if len(cron.split()) != 5:
        raise InputError(f'--cron {cron!r} needs five fields (minute, hour, day, month, weekday), as in "0 2 * * *"')
    try:
        firings = CronSim(cron, after.astimezone(time_zone(timezone)))
    except CronSimError as error:
        raise InputError(f"--cron {cron!r}: {str(error).lower()}") from error
    # In a repeated hour cronsim answers with the first pass, which may be over already.
    for firing in firings:
        if firing.astimezone(UTC) > after.astimezone(UTC):
            return firing.astimezone(UTC)
    raise InputError(f"--cron {cron!r} never fires")
