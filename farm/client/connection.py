"""Requests to a head's HTTP API, and each way that they can fail as a FarmError."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, TypeVar

import httpx
from pydantic import BaseModel, TypeAdapter, ValidationError

from farm import __version__
from farm.client.protocol import ERROR_HEADER, MAX_REQUEST_BYTES, PREFIX, UNKNOWN_RUN, VERSION_HEADER, Failure
from farm.model.errors import FarmError, InputError, UnknownRun, Unreachable

T = TypeVar("T")

_CONNECT_S = 5
_ANSWER_S = 120
# For what the head has to work through a large store for, before it sends a byte.
LONG_WAIT = httpx.Timeout(1800, connect=_CONNECT_S)


class HeadRefusal(FarmError):
    """The head answered with an error that is not about the user's input."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class HeadConnection:
    """Paths follow the API's prefix. Further options are those of httpx."""

    def __init__(self, url: str, token: str, certificate: str | None) -> None:
        self._url = url
        # This machine's head takes connections while it starts, but finishes no handshake until it is ready.
        self._connect_s = _ANSWER_S if certificate else _CONNECT_S
        self._http = httpx.Client(
            base_url=url + PREFIX,
            headers={"Authorization": f"Bearer {token}"},
            timeout=self.answer_within(_ANSWER_S),
            # The token goes to the address that was given, never to a proxy named in the environment.
            trust_env=False,
            verify=_trust(url, certificate),
        )

    def close(self) -> None:
        self._http.close()

    def answer_within(self, seconds: float) -> httpx.Timeout:
        return httpx.Timeout(seconds, connect=self._connect_s)

    def call(self, returns: type[T], method: str, path: str, body: BaseModel | None = None, **options: Any) -> T:
        return self._read(returns, self.send(method, path, body, **options))

    def send(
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

    def download(self, path: str, output: IO[bytes], **options: Any) -> None:
        with self._answer("GET", path, timeout=LONG_WAIT, **options) as response:
            output.writelines(response.iter_bytes())

    @contextmanager
    def _answer(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        """A successful answer whose body is still to be read. One that is cut short raises `Unreachable`."""
        try:
            with self._http.stream(method, path, **options) as response:
                if VERSION_HEADER not in response.headers:
                    raise Unreachable(f"what answers at {self._url} is not a head (HTTP {response.status_code})")
                if not response.is_success:
                    response.read()
                    raise self._refusal(response)
                yield response
        except httpx.InvalidURL as error:
            raise InputError(f"too much for one request to a head ({error}); name fewer runs or cases") from None
        except httpx.HTTPError as error:
            raise Unreachable(f"cannot reach a head at {self._url}: {self._cause(error)}") from None

    def _cause(self, error: httpx.HTTPError) -> str:
        cause = str(error) or type(error).__name__
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            return f"{cause}; use a name that its certificate is for, and have SSL_CERT_FILE name its issuer's"
        if isinstance(error, httpx.RemoteProtocolError | httpx.ReadError) and self._url.startswith("http:"):
            return f"{cause.rstrip('.')} (a head that uses TLS needs an https:// address)"
        return cause

    def _refusal(self, response: httpx.Response) -> FarmError:
        message = self._read(Failure, response).error
        if response.status_code == 401:
            return InputError(f"the head at {self._url} refused the token; --token-file must name a copy of its own")
        if response.headers.get(ERROR_HEADER) == UNKNOWN_RUN:
            return UnknownRun(message)
        if response.status_code in (400, 403, 404, 405, 413):
            return InputError(message + _version_note(response))
        return HeadRefusal(message, response.status_code)

    def _read(self, kind: type[T], response: httpx.Response) -> T:
        try:
            # A newer head may add fields.
            return TypeAdapter(kind).validate_json(response.content, extra="ignore")
        except ValidationError as error:
            raise FarmError(f"cannot read the answer of {self._url}{_version_note(response)}") from error


def _trust(url: str, certificate: str | None) -> ssl.SSLContext:
    if certificate:
        context = ssl.create_default_context(cadata=certificate)
        context.check_hostname = False
        context.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN
        return context
    # The system's certificates, or those of SSL_CERT_FILE. Loading them is slow, and plain HTTP needs none.
    return ssl.create_default_context() if url.startswith("https:") else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _version_note(response: httpx.Response) -> str:
    theirs = response.headers[VERSION_HEADER]
    return "" if theirs == __version__ else f" (the head runs farm {theirs}, and this is farm {__version__})"
