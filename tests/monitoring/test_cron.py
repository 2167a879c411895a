from datetime import UTC, datetime

import pytest

from farm.client.cron import next_firing
from farm.model.errors import InputError


def firings(cron, after, count, zone="Europe/Paris"):
    moment, found = datetime.fromisoformat(after).replace(tzinfo=UTC), []
    for _ in range(count):
        moment = next_firing(cron, zone, moment)
        found.append(moment.strftime("%m-%d %H:%M"))
    return found


def test_a_time_that_the_spring_change_skips_fires_straight_after_it():
    assert firings("30 2 * * *", "2026-03-28 00:00", 3) == ["03-28 01:30", "03-29 01:00", "03-30 00:30"]


def test_a_time_that_the_autumn_change_repeats_fires_once():
    assert firings("30 2 * * *", "2026-10-24 00:00", 3) == ["10-24 00:30", "10-25 00:30", "10-26 01:30"]


def test_asking_during_the_repeated_hour_never_gives_the_past():
    assert firings("30 2 * * *", "2026-10-25 01:10", 1) == ["10-26 01:30"]


def test_an_hourly_schedule_stays_hourly_through_a_change():
    assert firings("0 * * * *", "2026-10-24 23:30", 3) == ["10-25 00:00", "10-25 01:00", "10-25 02:00"]


@pytest.mark.parametrize(
    ("cron", "zone", "message"),
    [
        ("0 2 * *", "UTC", "five fields"),
        ("* * * * * *", "UTC", "five fields"),
        ("61 2 * * *", "UTC", "bad minute"),
        ("0 0 31 2 *", "UTC", "bad day-of-month"),
        ("0 2 * * *", "Mars/Olympus", "not a time zone"),
        ("0 2 * * *", "Europe", "not a time zone"),
        ("0 2 * * *", "", "not a time zone"),
    ],
)
def test_bad_input_is_explained(cron, zone, message):
    with pytest.raises(InputError, match=message):
        next_firing(cron, zone, datetime.now(UTC))
