"""The Farm of a head, over HTTP. It needs neither Ray nor the head's Python."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Self
from urllib.parse import quote

from pydantic import BaseModel

from farm.client.connection import LONG_WAIT, HeadConnection
from farm.client.local_head import local_head
from farm.client.messages import (
    Acceptance,
    Accepted,
    CompareQuery,
    HistoryQuery,
    Imported,
    Judgement,
    NewSchedule,
    ScheduleDetail,
    ScheduleStatus,
)
from farm.client.protocol import (
    MAX_IMPORT_BYTES,
    BlobNames,
    Blobs,
    HeadInfo,
    HeartbeatAnswer,
    Jobs,
    Resumption,
    head_url,
)
from farm.client.token import read_token, token_path
from farm.model.errors import FarmError, InputError, UnknownRun
from farm.model.filters import RunFilter
from farm.model.fleet import AdapterHealth, Machine, Progress
from farm.model.guest import Guest, GuestList, IssuedInvitation, NewInvitation
from farm.model.job import Job, Submission
from farm.model.paths import store_path
from farm.model.result import Result
from farm.model.run import Run
from farm.reports.output_file import whole_file

# These bring in the store or NumPy, so only the method that needs one imports it.
if TYPE_CHECKING:
    from farm.store.baselines import Baseline
    from farm.store.summaries import RunSummary
    from farm.store.transfer import Archive
    from farm.verdicts.history import History
    from farm.verdicts.ranking import Ranking

_UPLOAD_BATCH_BYTES = 4 << 20
_HASHES_PER_QUERY = 100
_POLL_S = 0.25


class RemoteFarm:
    def __init__(self, url: str, token: str, certificate: str | None = None) -> None:
        """`certificate` is the one that the head must show, as PEM text, whatever names it is for."""
        self.url = url
        self._head = HeadConnection(url, token, certificate)

    @property
    def place(self) -> str:
        return f"the head at {self.url}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._head.close()

    # Joining

    def info(self) -> HeadInfo:
        return self._head.call(HeadInfo, "GET", "/head", timeout=5)

    def heartbeat(self, session: str, machine: Machine, timeout_s: float) -> HeartbeatAnswer:
        return self._head.call(HeartbeatAnswer, "POST", f"/sessions/{session}/heartbeat", machine, timeout=timeout_s)

    def leave(self, session: str, machine: Machine) -> None:
        self._head.send("POST", f"/sessions/{session}/leave", machine, timeout=1)

    # Measuring

    def upload(self, blobs: Mapping[str, bytes]) -> None:
        missing = self._head.call(BlobNames, "POST", "/blobs/missing", BlobNames(hashes=list(blobs)))
        for batch in _batches({name: blobs[name] for name in missing.hashes}):
            self._head.send("POST", "/blobs", batch)

    def submit(self, submission: Submission) -> Run:
        """The head queues what it was sent even if nobody waits for the answer, so an interrupt cancels the run."""
        with ThreadPoolExecutor(1) as sender:
            answer = sender.submit(self._head.call, Run, "POST", "/runs", submission)
            try:
                return answer.result()
            except KeyboardInterrupt:
                with suppress(FarmError):
                    self.cancel(answer.result().run)
                raise

    def resume(self, run: str, *, save_tensors: bool = False) -> Run:
        return self._head.call(Run, "POST", f"{_run_path(run)}/resume", Resumption(save_tensors=save_tensors))

    def cancel(self, run: str) -> Run:
        return self._head.call(Run, "POST", f"{_run_path(run)}/cancel")

    def progress(self, run: str, *, wait_s: float = 0) -> Progress:
        deadline = time.monotonic() + wait_s
        while True:
            # The client waits, so that following a run holds nothing on the head.
            time.sleep(max(0, min(_POLL_S, deadline - time.monotonic())))
            progress = self._head.call(Progress, "GET", _run_path(run), timeout=self._head.answer_within(30))
            if progress.ended or time.monotonic() >= deadline:
                return progress
            run = progress.run.run

    def collect_tensors(self, run: str, destination: Path) -> None:
        from farm.workers.reply import is_tensor_name

        tensors = f"{_run_path(self.progress(run).run.run)}/tensors"
        for name in self._head.call(list[str], "GET", tensors):
            if not is_tensor_name(name):
                raise FarmError(f"the head names a tensor file outside {destination}: {name!r}")
            with whole_file(destination / name) as file:
                self._head.download(f"{tensors}/{quote(name)}", file)
        self._head.send("DELETE", tensors)

    def adapters(self) -> list[AdapterHealth]:
        return self._head.call(list[AdapterHealth], "GET", "/adapters")

    def forget(self, machine: str) -> None:
        self._head.send("DELETE", "/machines", params={"name": machine})

    # Guests

    def invite(self, new: NewInvitation) -> IssuedInvitation:
        return self._head.call(IssuedInvitation, "POST", "/invitations", new)

    def guests(self) -> GuestList:
        return self._head.call(GuestList, "GET", "/guests")

    def revoke(self, invitation: str) -> None:
        self._head.send("DELETE", "/invitations", params={"id": invitation})

    def trust(self, guest: str, *, trusted: bool = True) -> Guest:
        return self._head.call(Guest, "POST", "/guests/trust", params={"id": guest, "trusted": trusted})

    def forget_guest(self, guest: str) -> Guest:
        return self._head.call(Guest, "DELETE", "/guests", params={"id": guest})

    # Stored runs

    def runs(self, wanted: RunFilter) -> list[RunSummary]:
        from farm.store.summaries import RunSummary

        return self._head.call(list[RunSummary], "GET", "/runs", params=_query(wanted))

    def results(self, run: str, *, samples: bool = False) -> list[Result]:
        return self._head.call(list[Result], "GET", f"{_run_path(run)}/results", params={"samples": samples})

    def blobs(self, hashes: Iterable[str]) -> dict[str, bytes]:
        names, found = list(hashes), {}
        for start in range(0, len(names), _HASHES_PER_QUERY):
            batch = self._head.call(Blobs, "GET", "/blobs", params={"hash": names[start : start + _HASHES_PER_QUERY]})
            found.update({name: text.encode() for name, text in batch.blobs.items()})
        return found

    def winners(self, jobs: Sequence[Job]) -> list[list[Result]]:
        # The first candidate names the kernels, and there may be thousands more.
        named = [job.model_copy(update={"candidates": job.candidates[:1]}) for job in jobs]
        return self._head.call(list[list[Result]], "POST", "/winners", Jobs(jobs=named))

    def delete(self, runs: Sequence[str], *, with_baselines: bool = False) -> list[Run]:
        query = {"run": list(runs), "with_baselines": with_baselines}
        return self._head.call(list[Run], "DELETE", "/runs", params=query, timeout=LONG_WAIT)

    # Verdicts

    def compare(self, query: CompareQuery) -> Judgement:
        return self._head.call(Judgement, "GET", "/compare", params=_query(query), timeout=LONG_WAIT)

    def rank(self, runs: Sequence[str], by: str) -> Ranking:
        from farm.verdicts.ranking import Ranking

        return self._head.call(Ranking, "GET", "/ranking", params={"run": list(runs), "by": by}, timeout=LONG_WAIT)

    def history(self, query: HistoryQuery) -> list[History]:
        from farm.verdicts.history import History

        return self._head.call(list[History], "GET", "/history", params=_query(query), timeout=LONG_WAIT)

    def accept_baselines(self, acceptance: Acceptance) -> Accepted:
        return self._head.call(Accepted, "POST", "/baselines", acceptance)

    def baselines(self, *, replaced: bool = False) -> list[Baseline]:
        from farm.store.baselines import Baseline

        return self._head.call(list[Baseline], "GET", "/baselines", params={"replaced": replaced})

    # Schedules

    def add_schedule(self, new: NewSchedule) -> ScheduleStatus:
        return self._head.call(ScheduleStatus, "POST", "/schedules", new, timeout=LONG_WAIT)

    def schedules(self) -> list[ScheduleStatus]:
        return self._head.call(list[ScheduleStatus], "GET", "/schedules")

    def schedule(self, name: str) -> ScheduleDetail:
        return self._head.call(ScheduleDetail, "GET", _schedule_path(name))

    def pause_schedule(self, name: str) -> None:
        self._head.send("POST", f"{_schedule_path(name)}/pause")

    def resume_schedule(self, name: str) -> None:
        self._head.send("POST", f"{_schedule_path(name)}/resume")

    def run_schedule_now(self, name: str) -> None:
        self._head.send("POST", f"{_schedule_path(name)}/run-now")

    def remove_schedule(self, name: str) -> None:
        self._head.send("DELETE", _schedule_path(name))

    # Files

    def report(self, runs: Sequence[str]) -> str:
        return self._head.send("GET", "/report", params={"run": list(runs)}, timeout=LONG_WAIT).text

    def export_runs(self, runs: Sequence[str]) -> bytes:
        return self._head.send("GET", "/export", params={"run": list(runs)}, timeout=LONG_WAIT).content

    def export_csv(self, runs: Sequence[str]) -> bytes:
        return self._head.send("GET", "/export.csv", params={"run": list(runs)}, timeout=LONG_WAIT).content

    def import_runs(self, archive: Archive) -> list[Imported]:
        limits = {"max_bytes": MAX_IMPORT_BYTES, "timeout": LONG_WAIT}
        return self._head.call(list[Imported], "POST", "/import", archive, **limits)

    def metrics(self) -> bytes:
        return self._head.send("GET", "/metrics").content

    def write_metric_history(self, output: IO[bytes], since: float = 0) -> None:
        self._head.download("/metrics/history", output, params={"since": since})

    def backup(self, destination: Path) -> None:
        from farm.store.backups import refuse_to_replace_a_store

        refuse_to_replace_a_store(destination, store_path())
        with whole_file(destination) as file:
            self._head.download("/backup", file)


def connect(address: str, token_file: Path | None) -> RemoteFarm:
    url = head_url(address)
    # This home's head is known by its IP address, which its certificate need not name.
    own = local_head() if url.startswith("https:") else None
    return RemoteFarm(url, read_token(token_path(token_file)), own.certificate if own and own.url == url else None)


def _run_path(reference: str) -> str:
    if not _fits_a_path(reference):
        raise UnknownRun(f"no run matches {reference!r}; `farm runs` lists them")
    return f"/runs/{quote(reference)}"


def _schedule_path(name: str) -> str:
    if not _fits_a_path(name):
        raise InputError(f"there is no schedule named {name!r}; `farm schedule list` lists them")
    return f"/schedules/{quote(name)}"


def _fits_a_path(name: str) -> bool:
    """Dots alone, or a slash, would lead to another route."""
    return bool(name.strip(".")) and "/" not in name


def _query(question: BaseModel) -> dict[str, Any]:
    return question.model_dump(mode="json", exclude_defaults=True)


def _batches(blobs: Mapping[str, bytes]) -> Iterator[Blobs]:
    batch: dict[str, str] = {}
    size = 0
    for name, content in blobs.items():
        if batch and size + len(content) > _UPLOAD_BATCH_BYTES:
            yield Blobs(blobs=batch)
            batch, size = {}, 0
        batch[name] = content.decode()
        size += len(content)
    if batch:
        yield Blobs(blobs=batch)
