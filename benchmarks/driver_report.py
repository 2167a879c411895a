"""Measures small cases of every operator on several Vulkan drivers, ranks them, and writes a report.

python -m benchmarks.driver_report ICD_FILE... [--output report.html] [--picture report.png]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import typer

from farm.store.database import Store
from farm.store.runs import list_runs
from tests.support.browser import opened

CASES = (
    "axis0_small_inner_large_dim",
    "rows_256_cols_4096_axis1",
    "axis0_rows_16_inner_65536",
    "1m_f32",
    "1m_f32_scalar_rhs_broadcast",
    "reduce-min-axis0-1024x512",
    "rows_1024_cols_768",
    "rank3_*",
    "nchw_1x64x128x128",
    "nchw_f16_1x64x128x128",
    "flat_float32_n2_*",
    "spatial_parallel_float32_*",
)


def main(icds: list[Path], output: Path = Path("report.html"), picture: Path | None = None, repeats: int = 2) -> None:
    with tempfile.TemporaryDirectory() as home:

        def farm(*arguments: str, **environment: str) -> None:
            command = [sys.executable, "-m", "farm", *arguments]
            subprocess.run(command, env={**os.environ, "FARM_HOME": home, **environment}, check=True)

        for icd in icds * repeats:
            farm("run", *(f"--case={case}" for case in CASES), "--budget=0.3", VK_DRIVER_FILES=str(icd.resolve()))
        with Store(Path(home) / "farm.sqlite") as store:
            runs = [run.run for run in list_runs(store, limit=len(icds))]
        farm("compare", *runs, "--by", "driver")
        farm("report", *runs, "-o", str(output))
    if picture:
        with opened(output, 1280, 1020) as page:
            page.screenshot(path=picture)


if __name__ == "__main__":
    typer.run(main)
