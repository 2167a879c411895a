from datetime import UTC, datetime, timedelta

from prometheus_client.openmetrics.parser import text_string_to_metric_families

from tests.support.command import farm
from tests.support.results import result, store_run


def test_backfill_stops_three_hours_short_of_now_and_says_so(store):
    for minutes in (190, 170, 0):
        when = datetime.now(UTC) - timedelta(minutes=minutes)
        store_run(store, f"run{minutes}", [result(us=1000 + minutes, measured_at=when)], created_at=when)
    done = farm("metrics", "--history")
    families = {family.name: family.samples for family in text_string_to_metric_families(done.stdout)}
    assert [sample.value for sample in families["farm_case_duration_seconds"]] == [1190e-6]
    assert len({sample.timestamp.sec for samples in families.values() for sample in samples}) == 1
    assert "The last 3 hours are left out" in done.stderr
