"""The head's handle on one actor. It turns Ray's many failures into a few."""

import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from farm.model.adapter import Offer
from farm.model.job import Job
from farm.model.result import Result
from farm.workers.actor import TENSOR_CHUNK_BYTES, AdapterActor, OpenMeasurer
from farm.workers.last_words import last_words
from farm.workers.reply import check_reply, parse_reply

# How soon a wait notices that its job was cancelled or its machine lost.
POLL_S = 0.2


class Died(Exception):
    """The process crashed, lost its device, or could not be reached."""


class DiedIdle(Died):
    """The process died, and had not been heard to begin the job."""


class Hung(Exception):
    """The process did not answer by its deadline."""


class CardBusy(Exception):
    """Another process has held the card for too long."""


class Abandoned(Exception):
    """The caller no longer wants the answer."""


class Worker:
    """After any exception the actor's state is unknown, and the only thing left to do is `kill`."""

    def __init__(self, node: str, offer: Offer, open_measurer: OpenMeasurer, card_wait_s: float) -> None:
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        placement = NodeAffinitySchedulingStrategy(node, soft=False)
        self._actor = _actor_class().options(num_cpus=0, scheduling_strategy=placement).remote(offer, open_measurer)
        self._adapter = offer.adapter
        self._card_wait_s = card_wait_s
        self._blobs: set[str] = set()
        self._log = ""
        self.blob_bytes = 0
        self.opened = False
        self.quick = False

    def ping(self, timeout_s: float, abandoned: Callable[[], bool]) -> None:
        self._log = _wait(self._actor.ping.remote(), timeout_s, abandoned)

    def last_words_of(self, dead: "Worker", timeout_s: float, abandoned: Callable[[], bool]) -> str | None:
        """What an earlier worker of the same machine printed as it died. None if it was not in a job."""
        words: str | None = _wait(self._actor.last_words_in.remote(dead._log), timeout_s, abandoned)
        return words

    def open(self, timeout_s: float, abandoned: Callable[[], bool]) -> None:
        self._with_card(self._actor.open, (), timeout_s, abandoned)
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
        answers, self.quick = self._with_card(self._actor.run, arguments, timeout_s, abandoned)
        replies = [parse_reply(answer) for answer in answers]
        for reply, job in zip(replies, jobs, strict=False):
            check_reply(reply, job, self._adapter)
            if tensors:
                for name in reply.tensors:
                    self._copy_tensor(name, tensors / name, timeout_s, abandoned)
        return [reply.results for reply in replies]

    def kill(self) -> None:
        import ray

        # ray.cancel cannot interrupt a call that is stuck in a driver.
        ray.kill(self._actor)

    def _with_card(
        self, method: Any, arguments: tuple[Any, ...], timeout_s: float, abandoned: Callable[[], bool]
    ) -> Any:
        # Both are sent at once and run in order, so a head that dies in between cannot leave the card locked.
        acquired, answer = self._actor.acquire.remote(), method.remote(*arguments)
        try:
            _wait(acquired, self._card_wait_s, abandoned)
        except Died as error:
            raise DiedIdle(error) from None
        except Hung:
            raise CardBusy(f"another process has held its card for {self._card_wait_s:g} s") from None
        return _wait(answer, timeout_s, abandoned)

    def _copy_tensor(self, name: str, path: Path, timeout_s: float, abandoned: Callable[[], bool]) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        with partial.open("wb") as file:
            written = TENSOR_CHUNK_BYTES
            while written == TENSOR_CHUNK_BYTES:
                written = file.write(_wait(self._actor.take_tensor.remote(name, file.tell()), timeout_s, abandoned))
        partial.replace(path)


@cache
def _actor_class() -> Any:
    import ray

    return ray.remote(AdapterActor)


def _wait(reference: Any, timeout_s: float, abandoned: Callable[[], bool]) -> Any:
    import ray

    deadline = time.monotonic() + timeout_s
    while True:
        try:
            return ray.get(reference, timeout=POLL_S)
        except ray.exceptions.GetTimeoutError:
            if abandoned():
                raise Abandoned from None
            if time.monotonic() > deadline:
                raise Hung(f"no answer within {timeout_s:g} s") from None
        except ray.exceptions.RayTaskError as error:
            raise Died(f"{type(error.cause).__name__}: {error.cause}") from None
        except ray.exceptions.OutOfMemoryError:
            raise Died("its machine ran out of memory") from None
        except ray.exceptions.RayError as error:
            # Ray's account of a death is a page of guesses, but that of a failed start has the cause after its stack.
            if getattr(error, "actor_init_failed", False):
                lines = str(error).strip().splitlines()
                raise Died(last_words("\n".join(line for line in lines[1:] if line[:1] != " ")) or lines[-1]) from None
            raise Died("its process died") from None
