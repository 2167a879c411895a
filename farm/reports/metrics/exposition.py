"""One scrape."""

from farm.reports.metrics.cases import case_text
from farm.reports.metrics.drivers import driver_order, replaced_adapters
from farm.reports.metrics.families import adapter_labels, gauge, text_of
from farm.reports.metrics.health import (
    adapter_metrics,
    adapter_regressions,
    schedule_metrics,
    work_metrics,
)
from farm.store.database import Store
from farm.store.fleet import list_fleet
from farm.store.guests import trust_in
from farm.store.readings import latest_count, latest_readings, measured_adapters

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
# The bound on series: only this many pairs of adapter and case are exposed, those of the newest runs.
MAX_PAIRS = 25_000


def exposition(store: Store) -> bytes:
    # Readings come first: their adapters are then sure to be among those read after them.
    readings = latest_readings(store, MAX_PAIRS)
    measured, is_trusted = measured_adapters(store), trust_in(store)
    fleet = [health for health in list_fleet(store) if is_trusted(health.offer.adapter)]
    replaced = replaced_adapters(measured, fleet)
    labels = {each.adapter.id: adapter_labels(each.adapter) for each in measured}
    omitted = max(0, latest_count(store) - MAX_PAIRS)
    families = [
        gauge("farm_cases_omitted", "Pairs of adapter and case left out by the bound on series.", [({}, omitted)]),
        *adapter_metrics(measured, fleet, replaced),
        driver_order(measured, fleet, replaced),
        adapter_regressions(store, replaced),
        *work_metrics(store),
        *schedule_metrics(store),
    ]
    return (case_text(store, readings, labels, replaced) + text_of(families)).encode()
