"""The coordinator's handle on one actor, whether Ray or a pipe carries the calls."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

from farm.model.adapter import Adapter
from farm.model.job import Job
from farm.model.result import Result
from farm.workers.actor import TENSOR_CHUNK_BYTES
from farm.workers.faults import Abandoned, CardBusy, Died, DiedIdle, Hung
from farm.workers.reply import check_reply, parse_reply

# How soon a wait notices that its job was cancelled or its machine lost.
POLL_S = 0.2

# Waits so many seconds for a call's answer. Raises TimeoutError, after which it may be tried again, or `Died`.
Answer = Callable[[float], Any]


class Link(Protocol):
    """Carries calls to an `Actor` in another process, which takes them in order."""

    def send(self, method: str, *arguments: Any) -> Answer: ...

    def kill(self) -> None: ...


class Worker:
    """After any exception the actor's state is unknown, and the only thing left to do is `kill`."""

    def __init__(self, link: Link, adapter: Adapter, card_wait_s: float) -> None:
        self._link = link
        self._adapter = adapter
        self._card_wait_s = card_wait_s
        self._blobs: set[str] = set()
        self._log = ""
        self.blob_bytes = 0
        self.opened = False
        self.quick = False
        # When it asked for the card, for as long as it has not got it.
        self.waiting_since: float | None = None

    def ping(self, timeout_s: float, abandoned: Callable[[], bool]) -> None:
        self._log = _wait(self._link.send("ping"), timeout_s, abandoned)

    def last_words_of(self, dead: "Worker", timeout_s: float, abandoned: Callable[[], bool]) -> str | None:
        """What an earlier worker of the same machine printed as it died. None if it was not in a job."""
        words: str | None = _wait(self._link.send("last_words_in", dead._log), timeout_s, abandoned)
        return words

    def open(self, timeout_s: float, abandoned: Callable[[], bool]) -> None:
        self._with_card("open", (), timeout_s, abandoned)
        self.opened = True

    def run(
        self, jobs: Sequence[Job], fetch: Callable[[str], bytes], tensors: Path | None, abandoned: Callable[[], bool]
    ) -> list[list[Result]]:
        """Checked results for the first job or more, with tensors copied into that folder. May raise `Malformed`."""
        blobs = {name: fetch(name) for name in {name for job in jobs for name in job.blobs} - self._blobs}
        self._blobs.update(blobs)
        self.blob_bytes += sum(map(len, blobs.values()))
        arguments = ([job.model_dump_json() for job in jobs], blobs, tensors is not None)
        timeout_s = max(job.settings.timeout_s for job in jobs)
        answers, self.quick = self._with_card("run", arguments, timeout_s, abandoned)
        replies = [parse_reply(answer) for answer in answers]
        for reply, job in zip(replies, jobs, strict=False):
            check_reply(reply, job, self._adapter)
            if tensors:
                for name in reply.tensors:
                    self._copy_tensor(name, tensors / name, timeout_s, abandoned)
        return [reply.results for reply in replies]

    def kill(self) -> None:
        self._link.kill()

    def _with_card(
        self, method: str, arguments: tuple[Any, ...], timeout_s: float, abandoned: Callable[[], bool]
    ) -> Any:
        # Both are sent at once and run in order, so a head that dies in between cannot leave the card locked.
        acquired, answer = self._link.send("acquire"), self._link.send(method, *arguments)
        self.waiting_since = time.monotonic()
        try:
            _wait(acquired, self._card_wait_s, abandoned)
        except Died as error:
            raise DiedIdle(error) from None
        except Hung:
            raise CardBusy(f"another process has held its card for {self._card_wait_s:g} s") from None
        finally:
            self.waiting_since = None
        return _wait(answer, timeout_s, abandoned)

    def _copy_tensor(self, name: str, path: Path, timeout_s: float, abandoned: Callable[[], bool]) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        with partial.open("wb") as file:
            written = TENSOR_CHUNK_BYTES
            while written == TENSOR_CHUNK_BYTES:
                written = file.write(_wait(self._link.send("take_tensor", name, file.tell()), timeout_s, abandoned))
        partial.replace(path)


def _wait(answer: Answer, timeout_s: float, abandoned: Callable[[], bool]) -> Any:
    deadline = time.monotonic() + timeout_s
    while True:
        try:
            return answer(min(POLL_S, timeout_s))
        except TimeoutError:
            if abandoned():
                raise Abandoned from None
            if time.monotonic() > deadline:
                raise Hung(f"no answer within {timeout_s:g} s") from None
