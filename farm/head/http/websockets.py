"""uvicorn's WebSockets, with bounds on what it would otherwise take without the application ever seeing it."""

import time
from typing import Any

from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.frames import Frame

# Until the head has sent a message, the peer is a stranger, who has only a greeting to send.
STRANGER_BYTES = 96 << 10
# For texts and pings. A page sends one a second, and a link that stalled delivers a burst of them.
CHATTER_PER_S = 5
CHATTER_BURST = 150
MAX_FRAGMENTS = 4096
# Tiny frames are slow to parse, so a flood of them is noticed within this many bytes.
_SLICE_BYTES = 16 << 10


class BoundedWebSocket(WebSocketsSansIOProtocol):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._stranger_bytes: int | None = 0
        self._allowance, self._chatted_at = float(CHATTER_BURST), time.monotonic()

    async def send(self, message: Any) -> None:
        if message["type"] == "websocket.send":
            self._stranger_bytes = None
        await super().send(message)

    def data_received(self, data: bytes) -> None:
        if self._stranger_bytes is not None:
            self._stranger_bytes += len(data)
        for start in range(0, len(data), _SLICE_BYTES):
            if (self._stranger_bytes or 0) > STRANGER_BYTES or self._allowance < 0 or len(self.frames) > MAX_FRAGMENTS:
                return self.transport.abort()
            if not self.transport.is_closing():
                super().data_received(data[start : start + _SLICE_BYTES])
        return None

    def handle_text(self, event: Frame) -> None:
        self._chat()
        super().handle_text(event)

    def handle_bytes(self, event: Frame) -> None:
        # The application takes each answer before it asks for the next.
        if self.close_sent or not self.queue.empty():
            self._chat()
        super().handle_bytes(event)

    def handle_ping(self) -> None:
        self._chat()
        super().handle_ping()

    def handle_pong(self, event: Frame) -> None:
        self._chat()

    def _chat(self) -> None:
        earlier, self._chatted_at = self._chatted_at, time.monotonic()
        self._allowance = min(CHATTER_BURST, self._allowance + CHATTER_PER_S * (self._chatted_at - earlier)) - 1
