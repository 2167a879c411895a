"""How long `farm show` and `farm compare` take, from start to exit, with a million stored results.

python -m benchmarks.large_store [--results N] [--adapters N]
"""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.shared import FARM
from benchmarks.synthetic_store import CASES, build_store

REPEATS = 5


def main(
    results: int = 1_000_000,
    adapters: Annotated[int, typer.Option(help=f"In each run, with {CASES} cases each.")] = 12,
) -> None:
    with tempfile.TemporaryDirectory() as home:
        path = Path(home) / "farm.sqlite"
        runs = build_store(path, results, adapters)
        size = f"{len(runs) * adapters * CASES:,} results, {path.stat().st_size / 1e9:.1f} GB"
        print(f"{size}, in {len(runs):,} runs of {adapters} adapters × {CASES} cases; median of {REPEATS}")
        old = runs[len(runs) // 2]
        for command in (
            ["show", "latest"],
            ["show", old, "--json"],
            ["compare", old, "latest", "--fail-on", "none"],
            ["compare", old, "latest", "--fail-on", "none", "--json"],
            ["compare", "latest", "--by", "vendor"],
        ):
            wall, cpu = zip(*(_seconds(command, home) for _ in range(REPEATS)), strict=True)
            print(f"{statistics.median(wall):5.2f} s ({statistics.median(cpu):.2f} s of CPU)  farm {' '.join(command)}")


def _seconds(command: list[str], home: str) -> tuple[float, float]:
    before, start = os.times(), time.perf_counter()
    environment = {**os.environ, "FARM_HOME": home}
    subprocess.run([*FARM, *command], env=environment, capture_output=True, check=True)
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return time.perf_counter() - start, cpu


if __name__ == "__main__":
    typer.run(main)
