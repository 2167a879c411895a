"""The progress bar, on stderr."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from farm.cli.terminal import err, note

_LOG_EVERY_S = 15


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    """Gives a function to call with the jobs done and the jobs in all."""
    if not err.is_terminal:
        yield _log_lines()
        return
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = (BarColumn(), MofNCompleteColumn(), TextColumn("jobs,"), TimeRemainingColumn(), TextColumn("left"))
    # Few refreshes: drawing takes processor time from a software adapter.
    with Progress(*columns, console=err, transient=True, refresh_per_second=2, speed_estimate_period=3600) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _log_lines() -> Callable[[int, int], None]:
    started = last = time.monotonic()

    def log(done: int, total: int) -> None:
        nonlocal last
        now = time.monotonic()
        if done and now - last >= _LOG_EVERY_S:
            last = now
            note(f"{done}/{total} jobs, about {(now - started) * (total - done) / done:.0f} s left")

    return log
