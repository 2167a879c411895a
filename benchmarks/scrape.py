"""How long one scrape takes: `python -m benchmarks.scrape`."""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.synthetic_store import CASES, build_store
from farm.reports.metrics.exposition import exposition
from farm.store.baselines import accept_baselines
from farm.store.database import Store

TARGET_S = 2.0
SCRAPES = 7


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=int, default=1_000_000)
    parser.add_argument("--adapters", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "farm.sqlite"
        runs = build_store(path, options.results, options.adapters)
        with Store(path) as store:
            accept_baselines(store, runs[0])
        wall, processor = [], []
        for _ in range(SCRAPES):
            # A new connection each time, so that nothing but the system's file cache carries over.
            with Store(path) as store:
                started = time.perf_counter(), time.process_time()
                text = exposition(store)
                wall.append(time.perf_counter() - started[0])
                processor.append(time.process_time() - started[1])
    series = sum(not line.startswith(b"#") for line in text.splitlines())
    print(f"{len(runs) * options.adapters * CASES:,} results, {options.adapters} adapters × {CASES} cases")
    print(f"{series:,} series, {len(text) / 1e6:.1f} MB")
    print(
        f"scrape: median {statistics.median(wall):.2f} s, worst {max(wall):.2f} s of {SCRAPES} (target {TARGET_S:g} s)"
    )
    print(f"processor time: median {statistics.median(processor):.2f} s")
    return int(max(wall) >= TARGET_S)


if __name__ == "__main__":
    sys.exit(main())
