"""Opens the farm that a command acts on, says which it is, and shows a run's progress."""

from __future__ import annotations

import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from farm.client.farm import Farm
    from farm.client.running import Listener

INTERRUPTED = 130


@contextmanager
def using(
    address: str | None,
    token_file: Path | None,
    *,
    runs: Sequence[str] = (),
    needs_queue: bool = False,
    icds: Sequence[Path] | None = None,
    runtimes: Sequence[str] = (),
) -> Iterator[Farm]:
    import logging

    from farm.cli.terminal import LogFormatter, note
    from farm.client.opening import open_farm

    # The store logs its warnings about damaged rows, which no handler of a command takes.
    if logging.lastResort:
        logging.lastResort.setFormatter(LogFormatter())
    with open_farm(address, token_file, runs=runs, needs_queue=needs_queue, icds=icds or (), runtimes=runtimes) as farm:
        note(f"Using {farm.place}")
        yield farm


def note_page(farm: Farm, path: str) -> None:
    from farm.cli.terminal import note

    if farm.url:
        note(f"In a browser: {farm.url}{path}")


@contextmanager
def listening() -> Iterator[Listener]:
    """A progress bar and notes."""
    from farm.cli.progress import progress_bar
    from farm.cli.terminal import note
    from farm.client.running import Listener

    with interruptible(), progress_bar() as advance:
        yield Listener(advance, lambda text: note(text, "yellow"))


@contextmanager
def interruptible() -> Iterator[None]:
    """SIGTERM counts as Ctrl-C, so that both clean up."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        raise typer.Exit(INTERRUPTED) from None
