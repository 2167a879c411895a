"""The size of an HTML report of made-up results, and how long it takes to write, open, filter and sort in Chromium.

python -m benchmarks.large_report [--adapters 20] [--cases 1000] [--output report.html]

A time in the browser is the median of five, and lasts until the page is drawn.
"""

import random
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import typer
from playwright.sync_api import Page

from benchmarks.synthetic_store import store_run
from farm.model.adapter import Adapter, slug
from farm.model.base import content_hash
from farm.model.result import Peaks, Result, Samples
from farm.reports.html.page import render_report
from farm.store.database import Store
from tests.support.browser import opened

REPEATS = 5
# Each with its driver and its GB/s.
DEVICES = (
    ("NVIDIA GeForce RTX 4090", "NVIDIA 580.82.07", 900),
    ("llvmpipe (LLVM 15.0.6, 256 bits)", "llvmpipe Mesa 22.3.6 (LLVM 15.0.6)", 8),
    ("AMD Radeon RX 7900 XTX (RADV NAVI31)", "radv Mesa 25.2.1", 800),
    ("Intel(R) Arc(TM) A770 Graphics (DG2)", "Intel open-source Mesa driver 25.2.1", 450),
)
ROUTES = (("wgpu", "Vulkan"), ("wgpu", "OpenGL"), ("dawn", "Vulkan"))
OPERATORS = ("Add", "Conv", "CumSum", "Gather", "LayerNormalization", "MatMul", "ReduceMin", "Slice", "Softmax", "TopK")
# What is done, from which view, and the view that it leads to.
STEPS = (
    ("search the heat map", "", "search=*_f16_*"),
    ("sort the heat map", "", "sort-heatmap=-case"),
    ("search the results", "tab=results", "tab=results&search=*_f16_*"),
    ("sort the results by time", "tab=results", "tab=results&sort-results=time"),
    ("sort the results by case", "tab=results", "tab=results&sort-results=-case"),
    ("open a case", "", "case=Add rows_16_cols_4096_f32_inner_axis"),
    ("draw the charts", "", "tab=charts"),
)
_SHOW = """async (view) => {
  location.hash = view;
  if (view.startsWith("case")) while (!document.querySelector("#history svg")) await new Promise(requestAnimationFrame);
  await new Promise(requestAnimationFrame);
  await new Promise((done) => setTimeout(done));
}"""


def main(adapters: int = 20, cases: int = 1000, output: Path | None = None) -> None:
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder) / "farm.sqlite") as store:
        run = store_run(store, "made-up", made_up_results(adapters, cases), title="Made-up results")
        report, start = output or Path(folder) / "report.html", time.perf_counter()
        report.write_text(render_report(store, [run]), encoding="utf-8")
        print(f"{adapters} adapters × {cases} cases: {report.stat().st_size / 1e6:.1f} MB")
        print(f"{time.perf_counter() - start:6.2f} s  write it")
        with opened(report, 1280, 800) as page:
            _print_times("open it", [_time_to_open(page) for _ in range(REPEATS)])
            for words, before, after in STEPS:
                _print_times(words, [_time_to_change(page, before, after) for _ in range(REPEATS)])


def made_up_results(adapters: int, cases: int) -> list[Result]:
    """Every tenth case has three configurations, and one result in a hundred is wrong."""
    chance = random.Random(0)
    return [
        _result(_adapter(index), DEVICES[index % len(DEVICES)][2], case, size, chance)
        for index in range(adapters)
        for case in range(cases)
        for size in ((64, 128, 256) if case % 10 == 0 else (256,))
    ]


def _adapter(index: int) -> Adapter:
    machine, kind = divmod(index, len(DEVICES))
    device, driver, _ = DEVICES[kind]
    runtime, backend = ROUTES[machine % len(ROUTES)]
    host = f"lab{machine // len(ROUTES)}"
    card = f"{host}/card-{kind}"
    return Adapter(
        id=f"{card}/{runtime}-{slug(backend)}/{slug(driver)}",
        card=card,
        host=host,
        vendor=device.split()[0],
        device=device,
        driver=driver,
        backend=backend,
        runtime=runtime,
        software=device.startswith("llvmpipe"),
    )


def _result(adapter: Adapter, gbps: float, case: int, workgroup_size: int, chance: random.Random) -> Result:
    op, rows = OPERATORS[case % len(OPERATORS)], 16 * (case + 1)
    name = f"rows_{rows}_cols_4096_{'f16' if case % 3 else 'f32'}_inner_axis"
    hashes = {"case_hash": content_hash(name.encode()), "source_hash": content_hash(op.encode())}
    known: dict[str, Any] = {"op": op, "case": name, "adapter": adapter, "variant": "general", **hashes}
    known["tunables"] = {"WORKGROUP_SIZE": workgroup_size}
    if chance.random() < 0.01:
        return Result(**known, status="wrong", reason="output y[17, 4095] is 0, and should be 1.25")
    traffic = rows * 4096 * 8
    roof_us = 4 + traffic / gbps / 1000
    typical = roof_us * (1 + chance.lognormvariate(-1, 1))
    rounds = [[typical * chance.lognormvariate(0, 0.03) for _ in range(5)] for _ in range(16)]
    round_us = list(map(statistics.median, rounds))
    median_us, flops = statistics.median(round_us), traffic * (1 + case % 16) // 4
    return Result(
        **known,
        status="ok",
        cache="cold",
        timer="timestamps",
        median_us=median_us,
        selection_us=typical * chance.lognormvariate(0, 0.03),
        round_us=round_us,
        samples=Samples(rounds=rounds),
        roof_us=roof_us,
        bound="memory",
        traffic_bytes=traffic,
        gbps=traffic / median_us / 1000,
        flops=flops,
        gflops=flops / median_us / 1000,
        peaks=Peaks(gbps=gbps, gflops={"float32": 40 * gbps, "float16": 80 * gbps}),
    )


def _time_to_open(page: Page) -> float:
    start = time.perf_counter()
    page.reload()
    page.evaluate(_SHOW, "")
    return time.perf_counter() - start


def _time_to_change(page: Page, before: str, after: str) -> float:
    page.evaluate(_SHOW, before)
    start = time.perf_counter()
    page.evaluate(_SHOW, after)
    return time.perf_counter() - start


def _print_times(words: str, seconds: list[float]) -> None:
    print(f"{statistics.median(seconds):6.2f} s  {words} ({seconds[0]:.2f} s the first time)")


if __name__ == "__main__":
    typer.run(main)
