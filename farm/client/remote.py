"""The Farm of a head, over HTTP. It needs neither Ray nor the head's Python."""

from __future__ import annotations

import ssl
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, TypeAdapter, ValidationError

from farm import __version__
from farm.client.local_head import local_head
from farm.client.protocol import (
    ERROR_HEADER,
    MAX_IMPORT_BYTES,
    MAX_REQUEST_BYTES,
    PREFIX,
    UNKNOWN_RUN,
    VERSION_HEADER,
    BlobNames,
    Blobs,
    Failure,
    HeadInfo,
    HeartbeatAnswer,
    Jobs,
    Resumption,
    head_url,
)
from farm.client.token import read_token, token_path
from farm.model.errors import FarmError, InputError, UnknownRun, Unreachable
from farm.model.fleet import AdapterHealth, Machine, Progress
from farm.model.paths import store_path
from farm.model.result import Result
from farm.model.run import Run
from farm.reports.output_file import whole_file

# Most commands need one kind of answer, so each method imports its own.
if TYPE_CHECKING:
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
    from farm.model.filters import RunFilter
    from farm.model.guest import Guest, GuestList, IssuedInvitation, NewInvitation
    from farm.model.job import Job, Submission
    from farm.store.baselines import Baseline
    from farm.store.summaries import RunSummary
    from farm.store.transfer import Archive
    from farm.verdicts.history import History
    from farm.verdicts.ranking import Ranking

T = TypeVar("T")

UPLOAD_BATCH_BYTES = 4 << 20
HASHES_PER_QUERY = 100
# For what the head has to work through a large store for, before it sends a byte.
LONG_WAIT = httpx.Timeout(1800, connect=5)


class Refused(FarmError):
    """The head answered with an error."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class RemoteFarm:
    def __init__(self, url: str, token: str, certificate: str | None = None) -> None:
        """`certificate` is the one that the head must show, as PEM text, whatever names it is for."""
        self.url = url
        self._http = httpx.Client(
            base_url=self.url + PREFIX,
            headers={"Authorization": f"Bearer {token}"},
            # This machine's head takes connections while it starts, but finishes no handshake until it is ready.
            timeout=httpx.Timeout(120, connect=120 if certificate else 5),
            # The token goes to the address that was given, never to a proxy named in the environment.
            trust_env=False,
            verify=_trust(url, certificate),
        )

    @property
    def place(self) -> str:
        return f"the head at {self.url}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._http.close()

    # Joining

    def info(self) -> HeadInfo:
        return self._call(HeadInfo, "GET", "/head", timeout=5)

    def heartbeat(self, session: str, machine: Machine, timeout_s: float) -> HeartbeatAnswer:
        return self._call(HeartbeatAnswer, "POST", f"/sessions/{session}/heartbeat", machine, timeout=timeout_s)

    def leave(self, session: str, machine: Machine) -> None:
        self._send("POST", f"/sessions/{session}/leave", machine, timeout=1)

    # Measuring

    def upload(self, blobs: Mapping[str, bytes]) -> None:
        missing = self._call(BlobNames, "POST", "/blobs/missing", BlobNames(hashes=list(blobs)))
        for batch in _batches({name: blobs[name] for name in missing.hashes}):
            self._send("POST", "/blobs", batch)

    def submit(self, submission: Submission) -> Run:
        return self._call(Run, "POST", "/runs", submission)

    def resume(self, run: str, *, save_tensors: bool = False) -> Run:
        return self._call(Run, "POST", f"{_run(run)}/resume", Resumption(save_tensors=save_tensors))

    def cancel(self, run: str) -> Run:
        return self._call(Run, "POST", f"{_run(run)}/cancel")

    def progress(self, run: str, *, wait_s: float = 0) -> Progress:
        deadline, timeout = time.monotonic() + wait_s, httpx.Timeout(30, connect=self._http.timeout.connect)
        while True:
            # The client waits, so that following a run holds nothing on the head.
            time.sleep(max(0, min(0.25, deadline - time.monotonic())))
            progress = self._call(Progress, "GET", _run(run), timeout=timeout)
            if progress.ended or time.monotonic() >= deadline:
                return progress
            run = progress.run.run

    def collect_tensors(self, run: str, destination: Path) -> None:
        from farm.workers.reply import is_tensor_name

        tensors = f"{_run(self.progress(run).run.run)}/tensors"
        for name in self._call(list[str], "GET", tensors):
            if not is_tensor_name(name):
                raise FarmError(f"the head names a tensor file outside {destination}: {name!r}")
            with whole_file(destination / name) as file:
                self._download(f"{tensors}/{quote(name)}", file)
        self._send("DELETE", tensors)

    def adapters(self) -> list[AdapterHealth]:
        return self._call(list[AdapterHealth], "GET", "/adapters")

    def forget(self, machine: str) -> None:
        self._send("DELETE", "/machines", params={"name": machine})

    # Guests

    def invite(self, new: NewInvitation) -> IssuedInvitation:
        from farm.model.guest import IssuedInvitation

        return self._call(IssuedInvitation, "POST", "/invitations", new)

    def guests(self) -> GuestList:
        from farm.model.guest import GuestList

        return self._call(GuestList, "GET", "/guests")

    def revoke(self, invitation: str) -> None:
        self._send("DELETE", "/invitations", params={"id": invitation})

    def trust(self, guest: str, *, trusted: bool = True) -> Guest:
        from farm.model.guest import Guest

        return self._call(Guest, "POST", "/guests/trust", params={"id": guest, "trusted": trusted})

    def forget_guest(self, guest: str) -> Guest:
        from farm.model.guest import Guest

        return self._call(Guest, "DELETE", "/guests", params={"id": guest})

    # Stored runs

    def runs(self, wanted: RunFilter) -> list[RunSummary]:
        from farm.store.summaries import RunSummary

        return self._call(list[RunSummary], "GET", "/runs", params=_query(wanted))

    def results(self, run: str, *, samples: bool = False) -> list[Result]:
        return self._call(list[Result], "GET", f"{_run(run)}/results", params={"samples": samples})

    def blobs(self, hashes: Iterable[str]) -> dict[str, bytes]:
        names, found = list(hashes), {}
        for start in range(0, len(names), HASHES_PER_QUERY):
            batch = self._call(Blobs, "GET", "/blobs", params={"hash": names[start : start + HASHES_PER_QUERY]})
            found.update({name: text.encode() for name, text in batch.blobs.items()})
        return found

    def winners(self, jobs: Sequence[Job]) -> list[list[Result]]:
        # The first candidate names the kernels, and there may be thousands more.
        named = [job.model_copy(update={"candidates": job.candidates[:1]}) for job in jobs]
        return self._call(list[list[Result]], "POST", "/winners", Jobs(jobs=named))

    def delete(self, runs: Sequence[str], *, with_baselines: bool = False) -> list[Run]:
        query = {"run": list(runs), "with_baselines": with_baselines}
        return self._call(list[Run], "DELETE", "/runs", params=query, timeout=LONG_WAIT)

    # Verdicts

    def compare(self, query: CompareQuery) -> Judgement:
        from farm.client.messages import Judgement

        return self._call(Judgement, "GET", "/compare", params=_query(query), timeout=LONG_WAIT)

    def rank(self, runs: Sequence[str], by: str) -> Ranking:
        from farm.verdicts.ranking import Ranking

        return self._call(Ranking, "GET", "/ranking", params={"run": list(runs), "by": by}, timeout=LONG_WAIT)

    def history(self, query: HistoryQuery) -> list[History]:
        from farm.verdicts.history import History

        return self._call(list[History], "GET", "/history", params=_query(query), timeout=LONG_WAIT)

    def accept_baselines(self, acceptance: Acceptance) -> Accepted:
        from farm.client.messages import Accepted

        return self._call(Accepted, "POST", "/baselines", acceptance)

    def baselines(self, *, replaced: bool = False) -> list[Baseline]:
        from farm.store.baselines import Baseline

        return self._call(list[Baseline], "GET", "/baselines", params={"replaced": replaced})

    # Schedules

    def add_schedule(self, new: NewSchedule) -> ScheduleStatus:
        from farm.client.messages import ScheduleStatus

        return self._call(ScheduleStatus, "POST", "/schedules", new, timeout=LONG_WAIT)

    def schedules(self) -> list[ScheduleStatus]:
        from farm.client.messages import ScheduleStatus

        return self._call(list[ScheduleStatus], "GET", "/schedules")

    def schedule(self, name: str) -> ScheduleDetail:
        from farm.client.messages import ScheduleDetail

        return self._call(ScheduleDetail, "GET", _schedule(name))

    def pause_schedule(self, name: str) -> None:
        self._send("POST", f"{_schedule(name)}/pause")

    def resume_schedule(self, name: str) -> None:
        self._send("POST", f"{_schedule(name)}/resume")

    def run_schedule_now(self, name: str) -> None:
        self._send("POST", f"{_schedule(name)}/run-now")

    def remove_schedule(self, name: str) -> None:
        self._send("DELETE", _schedule(name))

    # Files

    def report(self, runs: Sequence[str]) -> str:
        return self._send("GET", "/report", params={"run": list(runs)}, timeout=LONG_WAIT).text

    def export_runs(self, runs: Sequence[str]) -> bytes:
        return self._send("GET", "/export", params={"run": list(runs)}, timeout=LONG_WAIT).content

    def export_csv(self, runs: Sequence[str]) -> bytes:
        return self._send("GET", "/export.csv", params={"run": list(runs)}, timeout=LONG_WAIT).content

    def import_runs(self, archive: Archive) -> list[Imported]:
        from farm.client.messages import Imported

        return self._call(list[Imported], "POST", "/import", archive, max_bytes=MAX_IMPORT_BYTES, timeout=LONG_WAIT)

    def metrics(self) -> bytes:
        return self._send("GET", "/metrics").content

    def write_metric_history(self, output: IO[bytes], since: float = 0) -> None:
        self._download("/metrics/history", output, params={"since": since})

    def backup(self, destination: Path) -> None:
        # SQLite keeps a log beside a store that is open.
        if destination.resolve() == store_path().resolve() or Path(f"{destination.resolve()}-wal").exists():
            raise InputError(f"{destination} is a farm's own store; name another file")
        with whole_file(destination) as file:
            self._download("/backup", file)

    def _call(self, returns: type[T], method: str, path: str, body: BaseModel | None = None, **options: Any) -> T:
        return self._read(returns, self._send(method, path, body, **options))

    def _send(
        self, method: str, path: str, body: BaseModel | None = None, max_bytes: int = MAX_REQUEST_BYTES, **options: Any
    ) -> httpx.Response:
        if body is not None:
            options["content"] = body.model_dump_json(exclude_defaults=True).encode()
            options["headers"] = {"Content-Type": "application/json"}
            if len(options["content"]) > max_bytes:
                raise InputError(f"an upload cannot exceed {max_bytes >> 20} MiB; select fewer cases")
        with self._answer(method, path, **options) as response:
            response.read()
        return response

    def _download(self, path: str, output: IO[bytes], **options: Any) -> None:
        with self._answer("GET", path, timeout=LONG_WAIT, **options) as response:
            output.writelines(response.iter_bytes())

    @contextmanager
    def _answer(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        """A successful answer whose body is still to be read. One that is cut short raises `Unreachable`."""
        try:
            with self._http.stream(method, path, **options) as response:
                if VERSION_HEADER not in response.headers:
                    raise Unreachable(f"what answers at {self.url} is not a head (HTTP {response.status_code})")
                if not response.is_success:
                    response.read()
                    raise self._refusal(response)
                yield response
        except httpx.InvalidURL as error:
            raise InputError(f"too much for one request to a head ({error}); name fewer runs or cases") from None
        except httpx.HTTPError as error:
            cause = str(error) or type(error).__name__
            if "CERTIFICATE_VERIFY_FAILED" in cause:
                cause += "; use a name that its certificate is for, and have SSL_CERT_FILE name its issuer's"
            elif isinstance(error, httpx.RemoteProtocolError | httpx.ReadError) and self.url.startswith("http:"):
                cause = f"{cause.rstrip('.')} (a head that uses TLS needs an https:// address)"
            raise Unreachable(f"cannot reach a head at {self.url}: {cause}") from None

    def _refusal(self, response: httpx.Response) -> FarmError:
        message = self._read(Failure, response).error
        if response.status_code == 401:
            return InputError(f"the head at {self.url} refused the token; --token-file must name a copy of its own")
        if response.headers.get(ERROR_HEADER) == UNKNOWN_RUN:
            return UnknownRun(message)
        if response.status_code in (400, 403, 404, 405, 413):
            return InputError(message + _version_note(response))
        return Refused(message, response.status_code)

    def _read(self, kind: type[T], response: httpx.Response) -> T:
        try:
            # A newer head may add fields.
            return TypeAdapter(kind).validate_json(response.content, extra="ignore")
        except ValidationError as error:
            raise FarmError(f"cannot read the answer of {self.url}{_version_note(response)}") from error


def connect(address: str, token_file: Path | None) -> RemoteFarm:
    url = head_url(address)
    # This home's head is known by its IP address, which its certificate need not name.
    own = local_head() if url.startswith("https:") else None
    return RemoteFarm(url, read_token(token_path(token_file)), own.certificate if own and own.url == url else None)


def _trust(url: str, certificate: str | None) -> ssl.SSLContext:
    if certificate:
        context = ssl.create_default_context(cadata=certificate)
        context.check_hostname = False
        context.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN
        return context
    # The system's certificates, or those of SSL_CERT_FILE. Loading them is slow, and plain HTTP needs none.
    return ssl.create_default_context() if url.startswith("https:") else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _run(reference: str) -> str:
    if not _fits_a_path(reference):
        raise UnknownRun(f"no run matches {reference!r}; `farm runs` lists them")
    return f"/runs/{quote(reference)}"


def _schedule(name: str) -> str:
    if not _fits_a_path(name):
        raise InputError(f"there is no schedule named {name!r}; `farm schedule list` lists them")
    return f"/schedules/{quote(name)}"


def _fits_a_path(name: str) -> bool:
    """Dots alone, or a slash, would lead to another route."""
    return bool(name.strip(".")) and "/" not in name


def _query(question: BaseModel) -> dict[str, Any]:
    return question.model_dump(mode="json", exclude_defaults=True)


def _version_note(response: httpx.Response) -> str:
    theirs = response.headers[VERSION_HEADER]
    return "" if theirs == __version__ else f" (the head runs farm {theirs}, and this is farm {__version__})"


def _batches(blobs: Mapping[str, bytes]) -> Iterator[Blobs]:
    batch: dict[str, str] = {}
    size = 0
    for name, content in blobs.items():
        if batch and size + len(content) > UPLOAD_BATCH_BYTES:
            yield Blobs(blobs=batch)
            batch, size = {}, 0
        batch[name] = content.decode()
        size += len(content)
    if batch:
        yield Blobs(blobs=batch)
