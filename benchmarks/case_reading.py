"""How reading grows with the number of cases, and how soon input past a limit is refused.

python -m benchmarks.case_reading
"""

import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.shared import FARM
from farm.cases.selection import select_cases
from farm.model import limits
from farm.ops.folders import find_sources

REPEATS = 5
SERIAL = itertools.count()


def case(n: int, rows: int = 64, formula: str = "2 * 4 * numel(shapes.x)") -> dict[str, Any]:
    tensor = {"dtype": "float32", "shape": [rows, n + 1]}
    metrics = [{"type": "bandwidth", "value": f"{formula} + 0 * {n}"}]
    fields = {"args": {"axis": 1}, "inputs": {"x": tensor}, "outputs": {"y": tensor}, "bench": {"metrics": metrics}}
    return {"name": f"case_{n}", **fields}


def document(cases: list[Any], **fields: Any) -> str:
    return json.dumps({"op": "CumSum", **fields, "cases": cases})


def reading_seconds(path: Path, count: int, prefix: str) -> float:
    # No two formulas are alike, so that the smaller file gains nothing from the parser's cache.
    path.write_text(prefix + document([case(next(SERIAL)) for _ in range(count)]))
    sources = find_sources()
    start = time.process_time()
    read = len(select_cases(sources, [path]).cases)
    if read != count:
        sys.exit(f"read {read} of {count} cases")
    return time.process_time() - start


def refusal_seconds(path: Path, text: str) -> float:
    path.write_text(text)
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        done = subprocess.run([*FARM, "cases", "check", path], capture_output=True, text=True)
        times.append(time.perf_counter() - start)
        if done.returncode != 2 or "limit" not in done.stderr:
            sys.exit(f"not refused for a limit: {done.stderr[:500]}")
    return min(times)


def main() -> None:
    past_limits = {
        "file size": " " * (limits.MAX_FILE_BYTES + 1),
        "nesting": "[" * 1_000_000,
        "formula length": document([case(0, formula="1 + " * 1_000_000 + "1")]),
        "tensor size": document([case(0, rows=10**15)]),
        "tensor size, in the last of 10,000 cases": document([*map(case, range(9999)), case(9999, rows=10**15)]),
        "case count": document([case(n) for n in range(limits.MAX_MATRIX_JOBS + 1)]),
        "matrix size": document([case(0)], tunableSpace={f"T{n}": list(range(10)) for n in range(30)}),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "cases.json"
        print(f"Reading and checking, processor time, median of {REPEATS}")
        for form, prefix in (("clean", ""), ("with a comment", "// a comment\n")):
            pairs = [[reading_seconds(path, count, prefix) for count in (1000, 10_000)] for _ in range(REPEATS)]
            few, many = map(statistics.median, zip(*pairs, strict=True))
            print(f"  {form}: 1,000 cases {few:.3f} s, 10,000 cases {many:.3f} s, ratio {many / few:.1f}")
        print(f"Refusal, the whole `farm cases check` command, best of {REPEATS}")
        for name, text in past_limits.items():
            print(f"  {name}: {refusal_seconds(path, text):.2f} s")


if __name__ == "__main__":
    main()
