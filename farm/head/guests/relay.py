"""Carries frames between a guest's tab and whichever worker drives it."""

import asyncio
import json
import struct
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from starlette.websockets import WebSocket, WebSocketDisconnect

from farm.head.guests.messages import RESET

_LENGTH = struct.Struct("<I")


class Relay:
    """It holds one frame each way: a slow tab slows its own worker, and nothing piles up in the head."""

    def __init__(self, tab: WebSocket, path: Path) -> None:
        self.path = path
        self._tab = tab
        self._worker: asyncio.StreamWriter | None = None
        self._turn = asyncio.Lock()
        self._unanswered = 0

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        server = await asyncio.start_unix_server(self._serve, self.path)
        try:
            yield
        finally:
            server.close()
            self.path.unlink(missing_ok=True)
            self._drop_worker()

    async def answer(self, frame: bytes) -> bool:
        """False if the tab was asked nothing."""
        if not self._unanswered:
            return False
        self._unanswered -= 1
        if worker := self._worker:
            with suppress(OSError):
                worker.write(_LENGTH.pack(len(frame)) + frame)
                await worker.drain()
        return True

    async def _serve(self, reader: asyncio.StreamReader, worker: asyncio.StreamWriter) -> None:
        self._drop_worker()
        self._worker = worker
        # Starlette raises RuntimeError on sending to a tab that has gone.
        with suppress(WebSocketDisconnect, RuntimeError):
            async with self._turn:
                with suppress(asyncio.IncompleteReadError, OSError):
                    while True:
                        [size] = _LENGTH.unpack(await reader.readexactly(_LENGTH.size))
                        frame = await reader.readexactly(size)
                        self._unanswered += _wants_answer(frame)
                        await self._tab.send_bytes(frame)
                # Or a killed worker's last order, to keep the GPU busy, would stand for ever.
                await self._tab.send_text(RESET)
        if self._worker is worker:
            self._drop_worker()

    def _drop_worker(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            worker.transport.abort()


def _wants_answer(frame: bytes) -> bool:
    [size] = _LENGTH.unpack_from(frame)
    return "id" in json.loads(frame[_LENGTH.size : _LENGTH.size + size])
