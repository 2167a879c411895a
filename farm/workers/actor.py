"""The inside of a worker: one process that measures on one adapter."""

import os
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Protocol

from farm.model.adapter import Offer
from farm.model.job import Job
from farm.model.result import Result
from farm.workers.card_lock import hold_card
from farm.workers.last_words import last_words
from farm.workers.reply import Reply

TENSOR_CHUNK_BYTES = 4 << 20
# A job this quick, such as a skip, costs less than the calls and the lock around it, so such jobs share a call.
QUICK_S = 0.003
# An actor's log starts with this, which no error does, for as long as it is running jobs.
_RUNNING = "\t\n"


class Measures(Protocol):
    def run(self, job: Job, save_tensors: Path | None = None) -> list[Result]: ...


OpenMeasurer = Callable[[Offer, Callable[[str], bytes]], Measures]


def open_measurer(offer: Offer, fetch: Callable[[str], bytes]) -> Measures:
    # Imported here, because the head imports this module and must never load a GPU driver.
    from farm.measure.measurer import Measurer

    return Measurer(offer, fetch)


class Actor:
    """`open` and `run` each follow a call of `acquire`, which lets the coordinator leave the wait out of a deadline."""

    def __init__(self, offer: Offer, open_measurer: OpenMeasurer, folder: Path) -> None:
        self._offer = offer
        self._open_measurer = open_measurer
        self._blobs: dict[str, bytes] = {}
        self._held: list[ExitStack] = []
        self._tensors = Path(tempfile.mkdtemp(dir=folder))
        # Ray tells nobody what a dead actor printed, so its successor reads this.
        self._log = (self._tensors / "stderr").open("ab", buffering=0)
        os.dup2(self._log.fileno(), 2)

    def ping(self) -> str:
        """Where its stderr goes."""
        return str(self._log.name)

    def last_words_in(self, log: str) -> str | None:
        """None if its actor was not in a call of `run`."""
        text = Path(log).read_text(errors="replace")
        return last_words(text) if text.startswith(_RUNNING) else None

    def acquire(self) -> None:
        held = ExitStack()
        held.enter_context(hold_card(self._offer))
        self._held.append(held)

    def open(self) -> None:
        with self._held.pop():
            self._measurer = self._open_measurer(self._offer, self._blobs.__getitem__)

    def run(self, jobs: list[str], blobs: dict[str, bytes], save_tensors: bool) -> tuple[list[str], bool]:
        """Replies to the first job, and to the next ones while they are quick; and whether the last one was."""
        self._blobs.update(blobs)
        self._log.truncate(0)
        self._log.write(_RUNNING.encode())
        replies: list[str] = []
        quick = True
        with self._held.pop():
            while quick and len(replies) < len(jobs):
                started = time.monotonic()
                replies.append(self._reply(Job.model_validate_json(jobs[len(replies)]), save_tensors))
                quick = time.monotonic() - started < QUICK_S
        self._log.truncate(0)
        return replies, quick

    def take_tensor(self, name: str, offset: int) -> bytes:
        """A piece of a saved file. The file is removed once a short piece shows that all of it was read."""
        path = self._tensors / name
        with path.open("rb") as file:
            file.seek(offset)
            piece = file.read(TENSOR_CHUNK_BYTES)
        if len(piece) < TENSOR_CHUNK_BYTES:
            path.unlink()
        return piece

    def _reply(self, job: Job, save_tensors: bool) -> str:
        """A `Reply` as JSON, to be validated: the operator's code in this process could have altered any check."""
        results = self._measurer.run(job, self._tensors if save_tensors else None)
        files = self._tensors.rglob("*.npz") if save_tensors else ()
        tensors = [path.relative_to(self._tensors).as_posix() for path in files]
        return Reply.model_construct(results=results, tensors=tensors).model_dump_json(warnings=False)
