"""The main job's time and memory, and how quickly commands answer: `python -m benchmarks.footprint`."""

import statistics
import subprocess
import time
from contextlib import suppress

import psutil
import typer

from benchmarks.shared import FARM

_QUICK_COMMANDS = (["--help"], ["run", "--case", "rank3_end_past_dim"])
_REPEATS = 5
_POLL_S = 0.5


def main(suite: str = "founding") -> None:
    for arguments in _QUICK_COMMANDS:
        seconds = [_seconds(arguments) for _ in range(_REPEATS)]
        print(f"farm {' '.join(arguments)}: median {statistics.median(seconds):.2f} s, longest {max(seconds):.2f} s")
    started, peak = time.monotonic(), 0
    with subprocess.Popen([*FARM, "submit", "--suite", suite]) as command:
        while command.poll() is None:
            peak = max(peak, _memory(command.pid))
            time.sleep(_POLL_S)
    print(f"farm submit --suite {suite}: {time.monotonic() - started:.0f} s, at most {peak / (1 << 30):.2f} GiB")
    raise typer.Exit(command.returncode)


def _seconds(arguments: list[str]) -> float:
    started = time.monotonic()
    subprocess.run([*FARM, *arguments], check=True, capture_output=True)
    return time.monotonic() - started


def _memory(pid: int) -> int:
    """The resident memory of a process and its descendants. Shared pages count once for each, so it errs high."""
    total = 0
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += process.memory_info().rss
    return total


if __name__ == "__main__":
    typer.run(main)
