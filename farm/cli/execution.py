"""Carrying a run out for a command: on the head if there is one, else on an embedded Ray."""

from __future__ import annotations

import signal
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import typer

from farm.model.errors import FarmError, InputError

if TYPE_CHECKING:
    from farm.client.remote import HeadClient
    from farm.engine.embedded import LocalFarm
    from farm.model.fleet import Progress
    from farm.model.request import Prepared
    from farm.model.result import Result
    from farm.model.run import Run
    from farm.store.database import Store

Farm: TypeAlias = "HeadClient | LocalFarm"

POLL_S = 0.2
# A head carries on with its runs when it restarts, so a command that follows one waits this long for it.
HEAD_PATIENCE_S = 120
INTERRUPTED = 130


def execute(
    prepared: Prepared, *, address: str | None, token_file: Path | None, save_tensors: Path | None = None
) -> tuple[Run, list[Result]]:
    make_folder(save_tensors)
    with open_farm(address, token_file) as farm:
        return see_through(farm, submit_to(farm, prepared, save_tensors).run, save_tensors)


def fetch_winners(prepared: Prepared, address: str | None, token_file: Path | None) -> list[list[Result]]:
    """What tuning has found for each job's case, from the store that `execute` uses."""
    with open_farm(address, token_file) as farm:
        return farm.winners(prepared.submission.jobs)


def submit_to(farm: Farm, prepared: Prepared, save_tensors: Path | None) -> Run:
    submission = prepared.submission.model_copy(update={"save_tensors": save_tensors is not None})
    return farm.submit(replace(prepared, submission=submission))


@contextmanager
def open_farm(address: str | None, token_file: Path | None) -> Iterator[Farm]:
    from farm.client.remote import find_head

    if head := find_head(address, token_file):
        with head:
            yield head
    else:
        from farm.engine.embedded import local_farm

        with local_farm() as farm:
            yield farm


@contextmanager
def open_runs(address: str | None, token_file: Path | None, references: Sequence[str]) -> Iterator[Store]:
    """The local store; or, for a head at `address`, a temporary copy of these runs, or of all if none is named."""
    from farm.store.claims import mark_abandoned_runs
    from farm.store.database import Store

    if not address:
        with Store() as store:
            mark_abandoned_runs(store)
            yield store
        return

    from farm.client.remote import connect

    with tempfile.TemporaryDirectory() as folder, Store(Path(folder) / "farm.sqlite") as store:
        with connect(address, token_file) as head:
            for reference in references or [summary.run for summary in head.runs()]:
                head.copy_run(reference, store)
        yield store


def make_folder(path: Path | None) -> None:
    """Before anything runs, so that a bad --save-tensors costs no GPU time."""
    try:
        if path:
            path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot make this folder: {error.strerror}") from error


def see_through(farm: Farm, run_id: str, save_tensors: Path | None) -> tuple[Run, list[Result]]:
    """Follow a run that this command started. Interrupting the command cancels it."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return follow(farm, run_id, save_tensors)
    except KeyboardInterrupt:
        farm.cancel(run_id)
        _collect_tensors(farm, run_id, save_tensors)
        _tell(f"Cancelled. The results so far are stored, and `farm resume {run_id}` finishes the run.")
        raise typer.Exit(INTERRUPTED) from None


def follow(farm: Farm, run_id: str, save_tensors: Path | None) -> tuple[Run, list[Result]]:
    from farm.cli.progress import progress_bar

    notes: list[str] = []
    with progress_bar() as advance:
        while True:
            progress = _progress(farm, run_id)
            advance(progress.done, progress.total)
            for note in progress.notes:
                if note not in notes:
                    _tell(note)
            notes = progress.notes
            if progress.ended:
                break
            time.sleep(POLL_S)
    if progress.run.state != "done":
        left = progress.total - progress.done
        _tell(f"The run is {progress.run.state}, with {left} of {progress.total} jobs left: `farm resume {run_id}`")
    _collect_tensors(farm, run_id, save_tensors)
    return progress.run, farm.results(run_id)


def _collect_tensors(farm: Farm, run_id: str, folder: Path | None) -> None:
    try:
        if folder:
            farm.collect_tensors(run_id, folder)
    except OSError as error:
        raise FarmError(f"cannot save tensors in {folder}: {error}") from error


def _progress(farm: Farm, run_id: str) -> Progress:
    from farm.client.remote import Unreachable

    deadline = None
    while True:
        try:
            return farm.progress(run_id)
        except Unreachable as error:
            if deadline is None:
                _tell(f"{error}; waiting up to {HEAD_PATIENCE_S} s for it")
                deadline = time.monotonic() + HEAD_PATIENCE_S
            if time.monotonic() > deadline:
                raise FarmError(f"{error}; once it is back, `farm watch {run_id}` follows the run") from None
            time.sleep(1)


def _tell(note: str) -> None:
    from farm.cli.terminal import err, printable

    err.print(printable(note), style="yellow", soft_wrap=True)
