"""Which drivers are installed, and which came before them."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence

from prometheus_client.core import Metric

from farm.model.fleet import AdapterHealth
from farm.reports.metrics.families import adapter_labels, gauge
from farm.store.readings import MeasuredAdapter

_ORDER_LABELS = ("device", "backend", "driver")


def replaced_adapters(measured: Sequence[MeasuredAdapter], fleet: Sequence[AdapterHealth]) -> set[str]:
    """Those that no machine offers, and whose place a driver has taken that is offered or came later."""
    offered = {health.offer.adapter.id for health in fleet}
    taken = {health.offer.adapter.lineage for health in fleet}
    newest = {each.adapter.lineage: each.adapter.id for each in sorted(measured, key=lambda each: each.last_at)}
    return {
        adapter.id
        for adapter, _, _ in measured
        if adapter.id not in offered and (adapter.lineage in taken or newest[adapter.lineage] != adapter.id)
    }


def driver_order(measured: Sequence[MeasuredAdapter], fleet: Sequence[AdapterHealth], replaced: set[str]) -> Metric:
    """The Drivers dashboard opens on the first two. PromQL cannot tell that version 9 comes before 10."""
    offered = {health.offer.adapter.id for health in fleet}

    def urgency(adapters: Sequence[MeasuredAdapter]) -> tuple[bool, bool, bool, float]:
        new = adapters[0].adapter
        before = [each.last_at for each in adapters if each.adapter.lasting_driver != new.lasting_driver]
        return bool(before), new.id in offered, not new.software, before[0] if before else 0

    devices = [_installed_first(adapters, offered, replaced) for adapters in _by_device(measured, fleet)]
    listed = [adapter_labels(each.adapter) for device in sorted(devices, key=urgency, reverse=True) for each in device]
    drivers = dict.fromkeys(tuple((name, labels[name]) for name in _ORDER_LABELS) for labels in listed)
    return gauge(
        "farm_driver_order",
        "A driver's place in a list, from 1. Each device has its installed driver first, and the one before it next.",
        ((dict(labels), place) for place, labels in enumerate(drivers, 1)),
    )


def _by_device(measured: Sequence[MeasuredAdapter], fleet: Sequence[AdapterHealth]) -> list[list[MeasuredAdapter]]:
    """The adapters whose times can be compared. A driver that was just installed counts before it has results."""
    unmeasured = [MeasuredAdapter(health.offer.adapter, math.inf, math.inf) for health in fleet]
    groups = defaultdict(list)
    for each in {each.adapter.id: each for each in (*unmeasured, *measured)}.values():
        groups[adapter_labels(each.adapter)["device"], each.adapter.backend, each.adapter.runtime].append(each)
    return [group for group in groups.values() if any(each.first_at < math.inf for each in group)]


def _installed_first(
    adapters: Sequence[MeasuredAdapter], offered: set[str], replaced: set[str]
) -> list[MeasuredAdapter]:
    def recency(each: MeasuredAdapter) -> tuple[bool, bool, float, list[int], float]:
        # After a rollback the driver before has the higher version, so replaced ones go by their last use.
        is_replaced = each.adapter.id in replaced
        version = [int(number) for number in re.findall(r"\d{1,18}", each.adapter.plain_driver)]
        return each.adapter.id in offered, not is_replaced, each.last_at if is_replaced else 0, version, each.first_at

    ordered = sorted(adapters, key=recency, reverse=True)
    new = ordered[0].adapter.lasting_driver
    lineages = {each.adapter.lineage for each in ordered if each.adapter.lasting_driver == new}
    # What the same cards had before is a fairer base than what other cards have.
    return sorted(ordered, key=lambda each: (each.adapter.lasting_driver != new, each.adapter.lineage not in lineages))
