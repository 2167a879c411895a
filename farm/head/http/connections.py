"""Keeps slow, silent and numerous peers from using up the head's descriptors and memory.

uvicorn waits for ever for a request or a reader, and its one limit refuses the newcomer, who may be a heartbeat.
Connections are counted as they are accepted, so that those stuck in a TLS handshake count too.
"""

import asyncio
import contextlib
import socket
import struct
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn, TypeVar

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from farm.head.http.access import Access

T = TypeVar("T")

PIECE_BYTES = 64 << 10


@dataclass(frozen=True)
class Limits:
    # For strangers, for readers and for holders of the full token, so that none can crowd the others out.
    connections: int
    # For a stranger to send a request's headers, and again to send its body or to read its answer.
    stranger_patience_s: float = 15
    # For a token holder to send or read the next piece.
    patience_s: float = 60
    # While the answers that wait to be read come to more than this, their readers get less time.
    unread_bytes: int = 128 << 20
    short_patience_s: float = 3


class Connection(socket.socket):
    def __init__(
        self, accepted: socket.socket, peer: tuple[str, int], on_close: Callable[["Connection"], None]
    ) -> None:
        super().__init__(fileno=accepted.detach())
        self.host = peer[0]
        self.ends = (self.getsockname(), peer)
        self.access = Access.NONE
        # One that has been let in. Their number has a bound of its own, so strangers cannot crowd them out.
        self.is_guest = False
        # Since when the head has waited for the peer; None while the peer waits for the head.
        self.waiting_since: float | None = time.monotonic()
        self.answer_bytes = 0
        # None until any TLS handshake is over.
        self.transport: asyncio.Transport | None = None
        self._on_close = on_close

    def close(self) -> None:
        self._on_close(self)
        super().close()


class AcceptingSocket(socket.socket):
    """A listening socket that makes room for each new connection. Only the event loop's thread may use it."""

    def __init__(self, listening: socket.socket, limits: Limits) -> None:
        super().__init__(fileno=listening.detach())
        self._limits = limits
        # Those that have gone longest without a request come first.
        self._open: dict[Hashable, Connection] = {}
        self._dropped_for_room = 0
        self._turn_to_send = asyncio.Lock()

    def accept(self) -> tuple[socket.socket, Any]:
        # asyncio accepts until it would block. A flood would push a connection out before its request was read.
        if self._dropped_for_room > self._limits.connections // 32:
            self._dropped_for_room = 0
            raise BlockingIOError
        accepted, peer = super().accept()
        connection = Connection(accepted, peer, self._forget)
        if earlier := self._open.get(connection.ends):
            self._drop(earlier)
        self._dropped_for_room += self._admit(connection)
        return connection, peer

    async def drop_stalled(self) -> NoReturn:
        limits = self._limits
        while True:
            await asyncio.sleep(limits.short_patience_s / 4)
            # The largest is left out, so that one backup of any size is no reason to hurry.
            crowded = sum(sorted(each.answer_bytes for each in self._open.values())[:-1]) > limits.unread_bytes
            for each in list(self._open.values()):
                patience = limits.patience_s if each.access else limits.stranger_patience_s
                patience = limits.short_patience_s if crowded and each.answer_bytes else patience
                if each.waiting_since is not None and time.monotonic() - each.waiting_since > patience:
                    self._drop(each)

    def protocol(self) -> type[asyncio.Protocol]:
        """uvicorn's, handing over its transport: while it has paused reading, it would not notice a shut socket."""
        connections = self._open

        class Protocol(H11Protocol):
            def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
                super().connection_made(transport)
                if connection := connections.get((self.server, self.client)):
                    connection.transport = transport

        return Protocol

    def watching(self, app: ASGIApp, access: Callable[[Scope], Access]) -> ASGIApp:
        """The app, telling this socket who is waiting for whom."""

        async def watched(scope: Scope, receive: Receive, send: Send) -> None:
            connection = self._open.pop((scope["server"], scope["client"]), None)
            if connection is None:
                # It was dropped, or reset, with this request on its way.
                return await Response(status_code=503)(scope, receive, send)
            connection.access, connection.waiting_since = access(scope), None
            self._admit(connection)
            if scope["type"] == "http":
                exchange = _Exchange(connection, receive, send, self._turn_to_send)
                receive, send = exchange.receive, exchange.send
            else:
                send = partial(self._send_to_guest, connection, send)
            try:
                await app(scope, receive, send)
            finally:
                connection.waiting_since, connection.answer_bytes = time.monotonic(), 0
                connection.is_guest = False

        return watched

    @staticmethod
    async def _send_to_guest(connection: Connection, send: Send, message: Message) -> None:
        connection.is_guest |= message["type"] == "websocket.send"
        await send(message)

    def _admit(self, connection: Connection) -> bool:
        """Whether another had to go: the stalest of the host that has most."""
        alike = [each for each in self._open.values() if each.access == connection.access and not each.is_guest]
        full = len(alike) >= self._limits.connections
        if full:
            [(host, _)] = Counter(each.host for each in alike).most_common(1)
            self._drop(next(each for each in alike if each.host == host))
        self._open[connection.ends] = connection
        return full

    def _drop(self, connection: Connection) -> None:
        del self._open[connection.ends]
        with contextlib.suppress(OSError):
            # Or the kernel would go on holding what the peer has not read.
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            if connection.transport:
                connection.transport.abort()
            else:
                connection.shutdown(socket.SHUT_RDWR)

    def _forget(self, connection: Connection) -> None:
        if self._open.get(connection.ends) is connection:
            del self._open[connection.ends]


class _Exchange:
    """One request and its answer."""

    def __init__(self, connection: Connection, receive: Receive, send: Send, turn: asyncio.Lock) -> None:
        self._connection, self._receive, self._send, self._turn = connection, receive, send, turn
        self._began_at = time.monotonic()
        self._answering = False

    async def receive(self) -> Message:
        # A streamed answer listens only to learn that its reader has gone.
        return await (self._receive() if self._answering else self._wait_for(self._receive()))

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self._answering, self._began_at = True, time.monotonic()
            self._connection.answer_bytes = int(Headers(raw=message["headers"]).get("content-length", 0))
        # In pieces, or uvicorn would copy the whole body into its buffer and count it as sent.
        body = message.get("body", b"")
        for start in range(0, len(body) or 1, PIECE_BYTES):
            more = start + PIECE_BYTES < len(body) or message.get("more_body", False)
            await self._wait_for(self._send({**message, "body": body[start : start + PIECE_BYTES], "more_body": more}))
            if more:
                # Long answers share one piece for each round of the event loop, which keeps the rounds short.
                async with self._turn:
                    await asyncio.sleep(0)
            if self._connection.fileno() < 0:
                return

    async def _wait_for(self, peer: Awaitable[T]) -> T:
        self._connection.waiting_since = time.monotonic() if self._connection.access else self._began_at
        try:
            return await peer
        finally:
            self._connection.waiting_since = None
