"""Seeing a run through on a Farm, from its upload to its last result."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from farm.client.farm import Farm
from farm.model.errors import FarmError, InputError, Unreachable
from farm.model.fleet import Progress
from farm.model.request import Prepared
from farm.model.run import Run
from farm.store.database import Store
from farm.workers.child import Child

POLL_S = 0.2
# A head carries on with its runs when it restarts, so whoever follows one waits this long for it.
HEAD_PATIENCE_S = 120


@dataclass(frozen=True)
class Listener:
    # Is given the jobs done and the jobs in all.
    advance: Callable[[int, int], None] = lambda done, total: None
    # Is told what the run waits for, or why it stopped short.
    tell: Callable[[str], None] = lambda note: None


_NOBODY = Listener()


def start(farm: Farm, prepared: Prepared, save_tensors: Path | None = None) -> Run:
    make_folder(save_tensors)
    farm.upload(prepared.blobs)
    return farm.submit(prepared.submission.model_copy(update={"save_tensors": save_tensors is not None}))


def carry_out(farm: Farm, prepared: Prepared, listener: Listener = _NOBODY, save_tensors: Path | None = None) -> Run:
    return see_through(farm, start(farm, prepared, save_tensors).run, listener, save_tensors)


def run_locally(
    store: Store,
    prepared: Prepared,
    listener: Listener = _NOBODY,
    save_tensors: Path | None = None,
    *,
    icds: Sequence[Path] = (),
    child: Child | None = None,
) -> Run:
    """On one adapter of this machine for each runtime, without Ray.

    A `child` that was started earlier saves its start-up time.
    """
    from farm.client.local import LocalFarm
    from farm.engine.embedded import best_offers, in_children

    with child or Child() as child:
        offers = best_offers(child, prepared.submission.adapters, prepared.submission.runtimes, icds)
        chosen = replace(prepared, submission=prepared.submission.model_copy(update={"adapters": ["*"]}))
        with in_children(store, offers, child) as coordinator:
            return carry_out(LocalFarm(store, coordinator), chosen, listener, save_tensors)


def see_through(farm: Farm, run: str, listener: Listener, save_tensors: Path | None) -> Run:
    """Follow a run that the caller started. An interrupt cancels it."""
    try:
        ended = follow(farm, run, listener)
    except KeyboardInterrupt:
        farm.cancel(run)
        _collect_tensors(farm, run, save_tensors)
        listener.tell(f"Cancelled. The results so far are stored, and `farm resume {run}` finishes the run.")
        raise
    _collect_tensors(farm, run, save_tensors)
    return ended


def follow(farm: Farm, run: str, listener: Listener) -> Run:
    told: set[str] = set()
    progress = _progress(farm, run, listener, 0)
    while True:
        listener.advance(progress.done, progress.total)
        for note in progress.notes:
            if note not in told:
                told.add(note)
                listener.tell(note)
        if progress.ended:
            break
        progress = _progress(farm, progress.run.run, listener, POLL_S)
    if (ended := progress.run).state != "done":
        left = f"{progress.total - progress.done} of {progress.total} jobs left"
        listener.tell(f"The run is {ended.state}, with {left}: `farm resume {ended.run}`")
    return ended


def make_folder(path: Path | None) -> None:
    """Before anything runs, so that a bad --save-tensors costs no GPU time."""
    try:
        if path:
            path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot make this folder: {error.strerror}") from error


def _collect_tensors(farm: Farm, run: str, folder: Path | None) -> None:
    try:
        if folder:
            farm.collect_tensors(run, folder)
    except OSError as error:
        raise FarmError(f"cannot save tensors in {folder}: {error}") from error


def _progress(farm: Farm, run: str, listener: Listener, wait_s: float) -> Progress:
    deadline = None
    while True:
        try:
            return farm.progress(run, wait_s=wait_s)
        except Unreachable as error:
            if deadline is None:
                listener.tell(f"{error}; waiting up to {HEAD_PATIENCE_S} s for it")
                deadline = time.monotonic() + HEAD_PATIENCE_S
            if time.monotonic() > deadline:
                raise FarmError(f"{error}; once it is back, `farm watch {run}` follows the run") from None
            time.sleep(1)
