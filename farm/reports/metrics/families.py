"""Shared by every group of metrics: an adapter's labels, gauges, and their text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from prometheus_client import generate_latest
from prometheus_client.core import Metric, Sample

from farm.model.adapter import Adapter

Labels = dict[str, str]

# Mesa puts versions in a device's name, as in "llvmpipe (LLVM 15.0.6, 256 bits)". The label must outlast a driver.
_VERSIONS = re.compile(r" \(LLVM [^)]*\)|, (LLVM|DRM) [^)]*")


def adapter_labels(adapter: Adapter) -> Labels:
    return {
        "host": adapter.host,
        "card": adapter.card,
        "vendor": adapter.vendor,
        "device": _VERSIONS.sub("", adapter.device),
        "driver": adapter.lasting_driver,
        "backend": adapter.backend,
        # A further label would end the series that wgpu's adapters had before there were other runtimes.
        **({} if adapter.runtime == "wgpu" else {"runtime": adapter.runtime}),
    }


def gauge(name: str, description: str, values: Iterable[tuple[Labels, float | None]] = ()) -> Metric:
    """A value of None has no sample: a made-up zero would be read as a measurement."""
    family = Metric(name, description, "gauge")
    family.samples = [Sample(name, labels, float(value)) for labels, value in values if value is not None]
    return family


def text_of(families: Iterable[Metric]) -> str:
    return generate_latest(_Collected(families)).decode()


def label_texts(label_sets: Iterable[Labels]) -> list[str]:
    """What stands between the braces for each set.

    prometheus-client escapes every label of every sample anew, which was two thirds of a large scrape.
    A case's metrics share their labels, so it is asked once for all of them.
    """
    lines = text_of([gauge("m", "m", ((labels, 0) for labels in label_sets))]).split("\n")
    return [line[line.index("{") + 1 : line.rindex("}")] for line in lines if line.startswith("m{")]


@dataclass(frozen=True)
class _Collected:
    families: Iterable[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.families
