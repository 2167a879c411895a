"""Talking to a head over HTTP. It needs neither Ray nor the head's Python."""

import ssl
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, TypeAdapter, ValidationError

from farm import __version__
from farm.client.address import head_url
from farm.client.local_head import local_head
from farm.client.protocol import MAX_REQUEST_BYTES, PREFIX, VERSION_HEADER, BlobNames, Blobs, Jobs, Resumption
from farm.client.token import read_token, token_path
from farm.model.errors import FarmError, InputError
from farm.model.fleet import AdapterHealth, Progress
from farm.model.job import Job
from farm.model.request import Prepared
from farm.model.result import Result
from farm.model.run import Run
from farm.store.database import Store
from farm.store.runs import set_state
from farm.store.summaries import RunSummary
from farm.store.transfer import Archive, unpack_runs
from farm.workers.reply import is_tensor_name

T = TypeVar("T")

UPLOAD_BATCH_BYTES = 4 << 20


class Unreachable(FarmError):
    """No head answered. It may be back soon."""


class Refused(FarmError):
    """The head answered with an error."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class HeadClient:
    def __init__(self, url: str, token: str) -> None:
        self.url = url
        self._http = httpx.Client(
            base_url=self.url + PREFIX,
            headers={"Authorization": f"Bearer {token}"},
            timeout=httpx.Timeout(120, connect=5),
            # The token goes to the address that was given, never to a proxy named in the environment.
            trust_env=False,
            # The system's certificates, or those of SSL_CERT_FILE. Loading them is slow, and plain HTTP needs none.
            verify=ssl.create_default_context()
            if self.url.startswith("https:")
            else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        )

    def request(self, method: str, path: str, body: BaseModel | None = None, **options: Any) -> httpx.Response:
        if body is not None:
            options["content"] = body.model_dump_json(exclude_defaults=True).encode()
            options["headers"] = {"Content-Type": "application/json"}
            if len(options["content"]) > MAX_REQUEST_BYTES:
                raise InputError(f"an upload cannot exceed {MAX_REQUEST_BYTES >> 20} MiB; select fewer cases")
        try:
            response = self._http.request(method, path, **options)
        except httpx.HTTPError as error:
            raise Unreachable(f"cannot reach a head at {self.url}: {str(error) or type(error).__name__}") from None
        if VERSION_HEADER not in response.headers:
            raise Unreachable(f"what answers at {self.url} is not a head (HTTP {response.status_code})")
        if response.is_success:
            return response
        message = response.json()["error"]
        if response.status_code == 401:
            raise InputError(f"the head at {self.url} refused the token; --token-file must name a copy of its own")
        if response.status_code in (400, 404):
            raise InputError(message + _version_note(response))
        raise Refused(message, response.status_code)

    def call(self, returns: type[T], method: str, path: str, body: BaseModel | None = None, **options: Any) -> T:
        response = self.request(method, path, body, **options)
        try:
            # A newer head may add fields.
            return TypeAdapter(returns).validate_json(response.content, extra="ignore")
        except ValidationError as error:
            raise FarmError(f"cannot read the answer of {self.url}{_version_note(response)}") from error

    def submit(self, prepared: Prepared) -> Run:
        missing = self.call(BlobNames, "POST", "/blobs/missing", BlobNames(hashes=list(prepared.blobs)))
        for batch in _batches({name: prepared.blobs[name] for name in missing.hashes}):
            self.request("POST", "/blobs", batch)
        return self.call(Run, "POST", "/runs", prepared.submission)

    def resume(self, reference: str, *, save_tensors: bool = False) -> Run:
        return self.call(Run, "POST", f"{_run(reference)}/resume", Resumption(save_tensors=save_tensors))

    def cancel(self, reference: str) -> Run:
        return self.call(Run, "POST", f"{_run(reference)}/cancel")

    def progress(self, reference: str) -> Progress:
        return self.call(Progress, "GET", _run(reference), timeout=httpx.Timeout(30, connect=5))

    def results(self, run_id: str) -> list[Result]:
        return self.call(list[Result], "GET", f"{_run(run_id)}/results")

    def winners(self, jobs: list[Job]) -> list[list[Result]]:
        # The first candidate names the kernels, and there may be thousands more.
        named = [job.model_copy(update={"candidates": job.candidates[:1]}) for job in jobs]
        return self.call(list[list[Result]], "POST", "/winners", Jobs(jobs=named))

    def runs(self, limit: int | None = None) -> list[RunSummary]:
        return self.call(list[RunSummary], "GET", "/runs", params={} if limit is None else {"limit": limit})

    def copy_run(self, reference: str, store: Store) -> None:
        """Mirror a run in a temporary store, as it is now."""
        archive = self.call(Archive, "GET", f"{_run(reference)}/export")
        unpack_runs(store, archive)
        # An import calls a live run incomplete, but this one still has its head.
        for packed in archive.runs:
            if packed.run.state in ("queued", "running"):
                set_state(store, packed.run.run, packed.run.state)

    def adapters(self) -> list[AdapterHealth]:
        return self.call(list[AdapterHealth], "GET", "/adapters")

    def forget(self, machine: str) -> None:
        self.request("DELETE", "/machines", params={"name": machine})

    def collect_tensors(self, run_id: str, destination: Path) -> None:
        for name in self.call(list[str], "GET", f"{_run(run_id)}/tensors"):
            if not is_tensor_name(name):
                raise FarmError(f"the head names a tensor file outside {destination}: {name!r}")
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            (destination / name).write_bytes(self.request("GET", f"{_run(run_id)}/tensors/{quote(name)}").content)
        self.request("DELETE", f"{_run(run_id)}/tensors")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._http.close()


def connect(address: str, token_file: Path | None) -> HeadClient:
    return HeadClient(head_url(address), read_token(token_path(token_file)))


def find_head(address: str | None, token_file: Path | None) -> HeadClient | None:
    """The head at this address; without one, the head that serves this FARM_HOME, if any does."""
    if address:
        return connect(address, token_file)
    local = local_head()
    return HeadClient(local.url, read_token(token_file or local.token_file)) if local else None


def _run(reference: str) -> str:
    if not reference.strip(".") or "/" in reference:
        raise InputError(f"no run matches {reference!r}; `farm runs` lists them")
    return f"/runs/{quote(reference)}"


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
