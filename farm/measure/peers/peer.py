"""What every peer library provides."""

from typing import Literal, NamedTuple, Protocol

from farm.ops.operator import Array


class PeerTimes(NamedTuple):
    samples_us: list[float]
    cache: Literal["cold", "hot"]
    caveat: str | None = None


class PeerCase(Protocol):
    """One case made ready in one library. Making it raises Unsupported if it would not run on the card."""

    version: str

    def outputs(self) -> list[Array]:
        """In the order of the case's."""

    def time(self) -> PeerTimes: ...
