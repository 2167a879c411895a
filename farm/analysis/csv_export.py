"""Results as CSV, one row each, for a spreadsheet or a data frame."""

import csv
import io
import json
from collections.abc import Mapping, Sequence

from farm.analysis.drift import roof_drifted
from farm.model.result import Result

_IDENTITY = ("op", "case", "variant", "side")
_ADAPTER = ("card", "host", "vendor", "device", "driver", "backend", "software")
_OUTCOME = ("status", "reason", "cache", "timer", "median_us", "hot_us", "gbps", "gflops", "roof_us", "roof_share")
_ORIGIN = ("traffic_bytes", "case_hash", "kernel_hash")
_HEADER = ("run", *_IDENTITY, "tunables", "adapter", *_ADAPTER, *_OUTCOME, "roof_drifted", *_ORIGIN, "measured_at")


def to_csv(results_by_run: Mapping[str, Sequence[Result]]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, _HEADER)
    writer.writeheader()
    for run, results in results_by_run.items():
        for result in results:
            row = {
                **{name: getattr(result, name) for name in (*_IDENTITY, *_OUTCOME, *_ORIGIN)},
                **{name: getattr(result.adapter, name) for name in _ADAPTER},
                "run": run,
                "tunables": json.dumps(result.tunables),
                "adapter": result.adapter.id,
                "roof_drifted": roof_drifted(result),
                "measured_at": result.measured_at.isoformat(),
            }
            writer.writerow({name: _inert(value) for name, value in row.items()})
    return text.getvalue()


def _inert(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
