"""Stored history as OpenMetrics, for `promtool tsdb create-blocks-from openmetrics`."""

import shutil
import tempfile
import time
from contextlib import ExitStack
from typing import IO

from farm.reports.metrics.cases import CASE_GAUGES, labelled
from farm.reports.metrics.families import adapter_labels
from farm.store.database import Store
from farm.store.readings import measured_adapters, reading_history

# Prometheus still holds these in memory, and a block that reaches into them makes it drop what it scraped there.
RECENT_HOURS = 3


def write_history(store: Store, output: IO[bytes], since: float = 0) -> None:
    """Write each run's reading of each case, stamped with the time it was measured, up to RECENT_HOURS ago.

    The format wants each metric in one piece, so the pieces gather in files while one adapter at a time is in memory.
    """
    until = time.time() - RECENT_HOURS * 3600
    ids_by_labels: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for each in measured_adapters(store):
        ids_by_labels.setdefault(tuple(adapter_labels(each.adapter).items()), []).append(each.adapter.id)
    with ExitStack() as stack:
        pieces = [stack.enter_context(tempfile.TemporaryFile()) for _ in CASE_GAUGES]
        for labels, ids in ids_by_labels.items():
            readings = [reading for adapter in ids for reading in reading_history(store, adapter, since)]
            old_enough = [reading for reading in readings if reading.measured_at <= until]
            history = labelled(old_enough, {adapter: dict(labels) for adapter in ids})
            for gauge, piece in zip(CASE_GAUGES, pieces, strict=True):
                # Prometheus keeps one sample per series and millisecond, and wants them in order.
                points = {(name, round(at.measured_at, 3)): value for name, value, at in gauge.samples(history)}
                lines = [f"{name} {value} {moment}\n" for (name, moment), value in sorted(points.items())]
                header = gauge.header() if lines and not piece.tell() else ""
                piece.write("".join([header, *lines]).encode())
        for piece in pieces:
            piece.seek(0)
            shutil.copyfileobj(piece, output)
    output.write(b"# EOF\n")
