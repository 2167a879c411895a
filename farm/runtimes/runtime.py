"""What the farm asks of a WebGPU implementation.

Calls carry plain data and handles, and a whole batch of launches is one call, so that a runtime may be in another
process. A device's failures are FarmErrors.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from farm.model.adapter import Offer
from farm.model.errors import FarmError
from farm.ops.program import Program

# One call for timestamps has at most so many launches.
MAX_STAMPED_LAUNCHES = 512


class DeviceLost(FarmError):
    """The device is gone, and this process has to be replaced."""


class OutOfMemory(FarmError):
    """The adapter has no room for a buffer."""


def adapter_gone(offer: Offer) -> FarmError:
    return FarmError(f"adapter {offer.adapter.id} is no longer there; has its driver changed?")


@dataclass(frozen=True, eq=False)
class Buffer:
    size: int
    # Means something only to the device that made it.
    handle: object


@dataclass(frozen=True, eq=False)
class ComputePass:
    """A program bound to buffers. As a command, it runs all of the program's steps."""

    program: Program
    buffers: Mapping[str, Buffer]
    handle: object


class Copy(NamedTuple):
    """Copies the first bytes of a buffer."""

    source: Buffer
    sink: Buffer
    size: int


class Fill(NamedTuple):
    """Sets each word in a span of bytes, or with None gives it random bits."""

    buffer: Buffer
    word: int | None
    span: range


class Repeat(NamedTuple):
    commands: Sequence["Command"]
    times: int
    # `time_submissions` spreads the repeats over so many submissions, if this is all that it is to time.
    parts: int = 1


Command = ComputePass | Copy | Fill | Repeat


def in_parts(commands: Sequence[Command]) -> list[Sequence[Command]]:
    """The submissions that `time_submissions` queues together for these."""
    match commands:
        case [Repeat(repeated, times, parts)]:
            return [[Repeat(repeated, len(range(part, times, parts)))] for part in range(parts)]
    return [commands]


class Launch(NamedTuple):
    """A pass to time, and the commands around each launch of it, which are not to be timed."""

    timed: ComputePass
    before: Sequence[Command] = ()
    after: Sequence[Command] = ()
    # Stands in for `after` where there was no launch. It must not take longer.
    dry_after: Sequence[ComputePass] = ()
    # Once before all the launches of a round, and once after them.
    setup: Sequence[Command] = ()
    teardown: Sequence[Command] = ()
    # Between the `after` of one launch and the `before` of the next.
    between: Sequence[Command] = ()


class Timestamps(NamedTuple):
    # The beginning and the end of each launch, as the adapter gave them.
    ticks: Sequence[int]
    tick_ns: float
    # From before the first launch until after the last, on the wall clock.
    wall_us: float


class Device(Protocol):
    """An open adapter. Its work runs in the order of the calls."""

    @property
    def versions(self) -> Mapping[str, str]:
        """Of the runtime's own software, by name."""

    def allocate(self, size: int) -> Buffer:
        """Raises OutOfMemory."""

    def free(self, buffer: Buffer) -> None:
        """No later command may use it."""

    def compile(self, program: Program) -> float | None:
        """The milliseconds that it took, unless any of it was built before.

        Raises KernelError at the author's own line. `bind` does this too, but needs the buffers first.
        """

    def bind(self, program: Program, buffers: Mapping[str, Buffer]) -> ComputePass:
        """Each view's offset counts from the end of the buffer's front guard."""

    def write(self, buffer: Buffer, offset: int, content: NDArray[np.uint8]) -> None: ...

    def read(self, buffer: Buffer, size: int) -> NDArray[np.uint8]:
        """Its first bytes, once all earlier work has ended."""

    def submit(self, commands: Iterable[Command]) -> None:
        """As one submission, without waiting for it."""

    def time_launches(self, launches: Iterable[Launch], counts: Sequence[int], *, overlap: bool) -> Timestamps:
        """One submission for each of `launches`, repeated as `counts` says, on a device that has nothing else to do.

        With `overlap`, the next is drawn from `launches` while the one before it runs.
        """

    def time_submissions(self, submissions: Iterable[Sequence[Command]]) -> list[float]:
        """The seconds on the wall clock from submitting each until it has ended."""

    def keep_busy(self, burst: ComputePass, burst_s: float) -> None:
        """Repeat a pass, which takes about so long, whenever the queue is idle. It replaces any earlier one."""

    def rest(self) -> None:
        """Ends `keep_busy`."""

    def end_case(self) -> None:
        """What has been written so far will not be written again."""

    def close(self) -> None:
        """Ends any process that was started for it."""


class Runtime(Protocol):
    def offers(self, host: str, labels: Mapping[str, str]) -> list[Offer]:
        """Opens no device. Builds of one driver version share an id until `name_builds` has seen them."""

    def open(self, offer: Offer) -> Device:
        """That very adapter or a FarmError, and never another adapter in its place."""
