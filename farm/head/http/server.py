"""Runs uvicorn in a thread of the head, with or without TLS."""

import asyncio
import logging
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn, Self

import uvicorn
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from starlette.types import ASGIApp, Scope

from farm.head.http.access import Access
from farm.head.http.connections import AcceptingSocket, Limits
from farm.head.http.websockets import BoundedWebSocket
from farm.model.errors import InputError
from farm.runtimes.web.channel import MAX_FRAME_BYTES

MAX_CONNECTIONS = 512
MAX_HEADER_BYTES = 80 << 10
# Longer than clients keep an idle connection, so that none is closed as it is being used again.
KEEP_ALIVE_S = 30


@dataclass(frozen=True)
class Tls:
    context: ssl.SSLContext
    # The head's own, without the rest of its chain, as PEM text.
    certificate: str

    @classmethod
    def load(cls, certificate_file: Path, key_file: Path) -> Self:
        def refuse_password() -> NoReturn:
            raise InputError(f"--tls-key {key_file}: the key has a password, which a service cannot ask for")

        try:
            own = x509.load_pem_x509_certificate(certificate_file.read_bytes())
            key_file.open().close()
        except OSError as error:
            raise InputError(f"{error.filename}: cannot be read: {error.strerror}") from error
        except ValueError as error:
            raise InputError(f"--tls-cert {certificate_file}: holds no certificate in PEM form") from error
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            context.load_cert_chain(certificate_file, key_file, refuse_password)
        except ssl.SSLError as error:
            cause = (error.reason or "not PEM").lower().replace("_", " ")
            raise InputError(f"--tls-key {key_file}: not a usable key for {certificate_file} ({cause})") from error
        return cls(context, own.public_bytes(Encoding.PEM).decode())


def default_limits() -> Limits:
    import resource  # Windows has none, and must get as far as being told that it cannot serve.

    # A fifth for each level of access leaves the rest for files, the store and Ray.
    descriptors, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return Limits(connections=min(descriptors // 5, MAX_CONNECTIONS))


@contextmanager
def answering(
    app: ASGIApp, listening: socket.socket, access: Callable[[Scope], Access], tls: Tls | None, limits: Limits
) -> Iterator[None]:
    listener = AcceptingSocket(listening, limits)
    config = uvicorn.Config(
        listener.watching(app, access),
        interface="asgi3",
        http=listener.protocol(),
        ws=BoundedWebSocket,
        ws_max_size=MAX_FRAME_BYTES,
        # Test data hardly shrinks, and a message that does could unpack to a thousand times its size.
        ws_per_message_deflate=False,
        # A ping may wait long behind frames on a slow link. Guests have a sign of life of their own.
        ws_ping_interval=None,
        lifespan="off",
        ssl_context_factory=(lambda *_: tls.context) if tls else None,
        h11_max_incomplete_event_size=MAX_HEADER_BYTES,
        timeout_keep_alive=KEEP_ALIVE_S,
        # The listener knows a connection by its real peer.
        proxy_headers=False,
        server_header=False,
        # No address is logged, and no stranger can fill the log with warnings.
        log_config=None,
        log_level=logging.ERROR,
        access_log=False,
    )
    server = uvicorn.Server(config)

    async def serve() -> None:
        dropping = asyncio.create_task(listener.drop_stalled())
        await server.serve([listener])
        dropping.cancel()

    thread = threading.Thread(target=lambda: asyncio.run(serve()), name="http", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(2)
