"""What another library did with a case."""

from typing import Literal

from farm.model.base import Model
from farm.model.result import Microseconds, Status

# Each peer, and the module that it needs.
PEERS = {"torch": "torch", "torch-compile": "torch", "cupy": "cupy", "onnxruntime": "onnxruntime"}
NATIVE_PEERS = ("torch", "torch-compile", "cupy")


class PeerResult(Model):
    op: str
    case: str
    peer: str
    version: str | None = None
    status: Status
    reason: str | None = None
    median_us: Microseconds | None = None
    cache: Literal["cold", "hot"] | None = None
    # How its measurement differs from the farm's own.
    caveat: str | None = None
