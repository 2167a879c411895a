"""Dates that every later step can work with."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, ValidationInfo

from farm.model.parsing import is_input

# Between these, a date can be shown in any time zone on any system.
_EARLIEST = datetime(1970, 1, 3, tzinfo=UTC)
_LATEST = datetime(2200, 1, 1, tzinfo=UTC)
# A run from further ahead would stay `latest`, and hide newer results from the metrics, until its day came.
_CLOCK_ERROR = timedelta(days=1)


def moment_at(timestamp: float) -> datetime:
    return datetime.fromtimestamp(usable_timestamp(timestamp), UTC)


def usable_timestamp(timestamp: object) -> float:
    if not isinstance(timestamp, float | int):
        return _EARLIEST.timestamp()
    return min(max(timestamp, _EARLIEST.timestamp()), _LATEST.timestamp())


def _usable(moment: datetime, info: ValidationInfo) -> datetime:
    if is_input(info) and not _EARLIEST <= moment <= datetime.now(UTC) + _CLOCK_ERROR:
        raise ValueError(f"{moment.isoformat()} is {'too long ago' if moment < _EARLIEST else 'in the future'}")
    # Earlier releases stored any date. Years are much quicker to compare than dates in different zones.
    return moment if _EARLIEST.year < moment.year < _LATEST.year - 1 else min(max(moment, _EARLIEST), _LATEST)


Moment = Annotated[AwareDatetime, AfterValidator(_usable)]
