"""The founding suite under wgpu and under Dawn, on one card.

`python -m benchmarks.runtimes`. The exit code is 1 unless Dawn times every case, within 1.10× of its own roof.
"""

import sys
from statistics import geometric_mean, median
from typing import Any

from benchmarks.shared import run_document

ALLOWED = 1.10

Results = dict[tuple[str, str], dict[str, Any]]


def headlines(runtime: str) -> Results:
    results = run_document("run", "--suite", "founding", "--runtime", runtime)["results"]
    return {(each["op"], each["case"]): each for each in results if each["headline"]}


def over_roof(results: Results, keys: list[tuple[str, str]]) -> float:
    return geometric_mean(results[key]["median_us"] / results[key]["roof_us"] for key in keys)


def main() -> int:
    # Dawn first, since it is the one that may be missing.
    dawn, wgpu = headlines("dawn"), headlines("wgpu")
    timed = [key for key in wgpu if wgpu[key]["median_us"] and dawn[key]["median_us"]]
    print(f"{dawn[timed[0]]['adapter']['device']}: {len(timed)} of {len(wgpu)} cases are verified and timed under both")
    print("| | Cases | wgpu over its roof | Dawn over its roof | Dawn over wgpu | Median difference |")
    print("|---|---|---|---|---|---|")
    for op in [*sorted({op for op, _ in timed}), "All"]:
        keys = [key for key in timed if op in (key[0], "All")]
        pairs = [(dawn[key]["median_us"], wgpu[key]["median_us"]) for key in keys]
        ratios = over_roof(wgpu, keys), over_roof(dawn, keys), geometric_mean(new / old for new, old in pairs)
        cells = " | ".join(f"{ratio:.2f}×" for ratio in ratios)
        print(f"| {op} | {len(keys)} | {cells} | {median(new - old for new, old in pairs):+.1f} µs |")
    for name, results in (("wgpu", wgpu), ("Dawn", dawn)):
        compile_ms = median(each["compile_ms"] for each in results.values() if each["compile_ms"])
        worst = max(over_roof(results, [key]) for key in timed)
        print(f"{name}: worst {worst:.2f}× its roof; median compile time {compile_ms:.0f} ms")
    return int(len(timed) < len(wgpu) or over_roof(dawn, timed) > ALLOWED)


if __name__ == "__main__":
    sys.exit(main())
