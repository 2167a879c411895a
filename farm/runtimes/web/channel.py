"""Calls to the JavaScript executor, and its answers, which may come from a stranger and are checked as such."""

import json
import secrets
import socket
import struct
from itertools import count
from typing import Any, Literal, Protocol, TypeVar

from pydantic import Field, JsonValue, TypeAdapter, ValidationError

from farm.model.base import Model
from farm.model.errors import FarmError
from farm.runtimes.runtime import DeviceLost

T = TypeVar("T")

# Bytes travel in pieces of this size, so that neither end needs a second copy of a large tensor.
PIECE_BYTES = 4 << 20
MAX_HEADER_BYTES = 16 << 10
MAX_FRAME_BYTES = PIECE_BYTES + MAX_HEADER_BYTES + 4
# Answers to an earlier worker's calls that a tab may still send.
_MAX_STALE_ANSWERS = 4
_LENGTH = struct.Struct("<I")


class Channel(Protocol):
    """Carries whole frames, in order. Raises DeviceLost once the other end has gone."""

    def send(self, frame: bytes) -> None: ...

    def receive(self) -> bytes: ...

    def close(self) -> None:
        """Also ends whatever was started for it."""


class _Failure(Model):
    """As `Failure` in js/device.js."""

    kind: Literal["error", "lost", "memory", "shader"]
    message: str
    line: int | None = Field(default=None, ge=0)


class ExecutorError(FarmError):
    """A call failed at the other end."""

    def __init__(self, failure: _Failure) -> None:
        super().__init__(" ".join(failure.message.split()))
        self.kind, self.line = failure.kind, failure.line


class _Answer(Model):
    id: str
    value: JsonValue = None
    error: _Failure | None = None


class Calls:
    """A failure of a call that is only told is raised by the next one that is asked."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        prefix = secrets.token_hex(4)
        self._ids = (f"{prefix}.{number}" for number in count())

    def tell(self, call: str, payload: bytes | memoryview = b"", /, **fields: Any) -> None:
        header = json.dumps({"call": call, **fields}, separators=(",", ":")).encode()
        self.channel.send(b"".join([_LENGTH.pack(len(header)), header, payload]))

    def ask(self, returns: TypeAdapter[T], call: str, /, **fields: Any) -> T:
        value, _ = self._exchange(call, fields)
        try:
            return returns.validate_python(value)
        except ValidationError as error:
            raise malformed(f"{call}: {error.errors()[0]['msg']}") from None

    def ask_bytes(self, expected: int, call: str, /, **fields: Any) -> memoryview:
        _, payload = self._exchange(call, fields)
        if len(payload) != expected:
            raise malformed(f"{call} gave {len(payload)} bytes, not {expected}")
        return payload

    def _exchange(self, call: str, fields: dict[str, Any]) -> tuple[JsonValue, memoryview]:
        wanted = next(self._ids)
        self.tell(call, id=wanted, **fields)
        for _ in range(_MAX_STALE_ANSWERS):
            frame = memoryview(self.channel.receive())
            end = 4 + int.from_bytes(frame[:4], "little")
            try:
                answer = _Answer.model_validate_json(bytes(frame[4 : min(end, 4 + MAX_HEADER_BYTES)]))
            except ValidationError as error:
                raise malformed(error.errors()[0]["msg"]) from None
            if answer.id == wanted:
                if answer.error:
                    raise ExecutorError(answer.error)
                return answer.value, frame[end:]
        raise malformed("it answers calls that were not made")


def malformed(cause: str) -> DeviceLost:
    return DeviceLost(f"the executor's answer is malformed: {cause}")


class SocketChannel:
    """Each frame follows its length."""

    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection
        self._reader = connection.makefile("rb")

    def send(self, frame: bytes) -> None:
        try:
            self._socket.sendall(_LENGTH.pack(len(frame)) + frame)
        except OSError:
            raise DeviceLost(self.cause_of_end()) from None

    def receive(self) -> bytes:
        [size] = _LENGTH.unpack(self._exactly(_LENGTH.size))
        if size > MAX_FRAME_BYTES:
            raise malformed(f"it has {size} bytes")
        return self._exactly(size)

    def close(self) -> None:
        self._reader.close()
        self._socket.close()

    def cause_of_end(self) -> str:
        return "the executor has gone"

    def _exactly(self, size: int) -> bytes:
        try:
            content = self._reader.read(size)
        except OSError:
            content = b""
        if len(content) < size:
            raise DeviceLost(self.cause_of_end())
        return content
