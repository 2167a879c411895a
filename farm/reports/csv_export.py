"""Results as CSV, one row each, for a spreadsheet or a data frame."""

import csv
import io
import json
from collections.abc import Iterable

from farm.store.database import Store
from farm.store.results import load_results
from farm.store.runs import find_run
from farm.verdicts.drift import roof_drifted

_IDENTITY = ("op", "case", "variant", "side")
_ADAPTER = ("card", "host", "vendor", "device", "driver", "backend", "software")
_OUTCOME = ("status", "reason", "cache", "timer", "median_us", "hot_us", "gbps", "gflops", "roof_us", "roof_share")
_ORIGIN = ("traffic_bytes", "case_hash", "kernel_hash")
# New columns go last, for readers that count them.
_LATER = ("timer_step_us", "compile_ms")
_LAST = ("measured_at", *_LATER, "runtime", "bound", "flops", "covered")
_HEADER = ("run", *_IDENTITY, "tunables", "adapter", *_ADAPTER, *_OUTCOME, "roof_drifted", *_ORIGIN, *_LAST)


def export_csv(store: Store, references: Iterable[str]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, _HEADER)
    writer.writeheader()
    for run in dict.fromkeys(find_run(store, reference).run for reference in references):
        for result in load_results(store, run):
            row = {
                **{
                    name: getattr(result, name) for name in (*_IDENTITY, *_OUTCOME, *_ORIGIN, *_LATER, "bound", "flops")
                },
                **{name: getattr(result.adapter, name) for name in _ADAPTER},
                "run": run,
                "tunables": json.dumps(result.tunables),
                "adapter": result.adapter.id,
                "driver": result.adapter.distinct_driver,
                "runtime": result.adapter.runtime,
                "covered": result.model and result.model.extent,
                "roof_drifted": roof_drifted(result),
                "measured_at": result.measured_at.isoformat(),
            }
            writer.writerow({name: _inert(value) for name, value in row.items()})
    return text.getvalue().encode()


def _inert(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
