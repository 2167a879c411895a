"""PyTorch and CuPy, timed as the farm times itself: GPU events, after a read that evicts the cache."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from farm.measure.checks import CaseChecks
from farm.measure.peers.peer import PeerTimes
from farm.measure.stopwatch import EVICTION_BYTES
from farm.model.adapter import Adapter
from farm.ops.operator import Array
from farm.ops.plan import Unsupported, require

_SAMPLES = 15
# About 10 ms: time for the processor to queue every sample before the first one starts.
_HOLD_CYCLES = 20_000_000
_HOLD_SOURCE = """extern "C" __global__ void hold(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {}
}"""


class Library(Protocol):
    module: Any

    def upload(self, values: Array) -> Any: ...
    def download(self, tensor: Any) -> Array: ...
    def hold(self, cycles: int) -> None: ...
    def evict(self) -> None: ...
    def mark(self) -> Any: ...
    def reached(self, mark: Any) -> bool: ...
    def elapsed_us(self, start: Any, end: Any) -> float: ...


class Torch:
    def __init__(self, adapter: Adapter) -> None:
        import torch

        self.module = torch
        cards = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
        places = [f"{card.pci_domain_id:04x}:{card.pci_bus_id:02x}:{card.pci_device_id:02x}." for card in cards]
        torch.cuda.set_device(_same_card(adapter, places))
        self._filler = torch.rand(EVICTION_BYTES // 4, device="cuda")

    def upload(self, values: Array) -> Any:
        return self.module.from_numpy(values.copy()).cuda()

    def download(self, tensor: Any) -> Array:
        return np.asarray(tensor.cpu().numpy())

    def hold(self, cycles: int) -> None:
        self.module.cuda._sleep(cycles)

    def evict(self) -> None:
        self._filler.sum()

    def mark(self) -> Any:
        event = self.module.cuda.Event(enable_timing=True)
        event.record()
        return event

    def reached(self, mark: Any) -> bool:
        return bool(mark.query())

    def elapsed_us(self, start: Any, end: Any) -> float:
        end.synchronize()
        return float(start.elapsed_time(end)) * 1000


class CuPy:
    def __init__(self, adapter: Adapter) -> None:
        import cupy

        self.module = cupy
        try:
            devices = [cupy.cuda.Device(index) for index in range(cupy.cuda.runtime.getDeviceCount())]
        except cupy.cuda.runtime.CUDARuntimeError:
            devices = []
        devices[_same_card(adapter, [device.pci_bus_id.lower() for device in devices])].use()
        self._filler = cupy.asarray(np.random.default_rng(0).random(EVICTION_BYTES // 4, np.float32))
        self._hold = cupy.RawKernel(_HOLD_SOURCE, "hold")

    def upload(self, values: Array) -> Any:
        return self.module.asarray(values)

    def download(self, tensor: Any) -> Array:
        return np.asarray(tensor.get())

    def hold(self, cycles: int) -> None:
        self._hold((1,), (1,), (np.int64(cycles),))

    def evict(self) -> None:
        self._filler.sum()

    def mark(self) -> Any:
        event = self.module.cuda.Event()
        event.record()
        return event

    def reached(self, mark: Any) -> bool:
        return bool(mark.done)

    def elapsed_us(self, start: Any, end: Any) -> float:
        end.synchronize()
        return float(self.module.cuda.get_elapsed_time(start, end)) * 1000


_OPEN: dict[str, Library] = {}


def open_library(name: str, adapter: Adapter) -> Library:
    """Once for each process, which measures on one adapter."""
    if name not in _OPEN:
        _OPEN[name] = Torch(adapter) if name == "torch" else CuPy(adapter)
    return _OPEN[name]


class CudaPeer:
    def __init__(self, name: str, adapter: Adapter, checks: CaseChecks, compiled: bool = False) -> None:
        require(name in checks.operator.hooks.peers, f"{checks.operator.name} has no @op.peer({name!r})")
        require(not adapter.software, "the adapter is not a CUDA card")
        self._library = library = open_library(name, adapter)
        self.version = str(library.module.__version__)
        function = checks.operator.hooks.peers[name](library.module, checks.problem)
        if compiled:
            # Past a few shapes for one function, PyTorch would stop compiling and silently run it eagerly.
            library.module.compiler.reset()
            function = library.module.compile(function, dynamic=False, fullgraph=True)
        inputs = [library.upload(values) for values in checks.timed.inputs.values()]
        self._launch: Callable[[], Any] = lambda: function(*inputs)

    def outputs(self) -> list[Array]:
        made = self._launch()
        return [self._library.download(each) for each in (made if isinstance(made, tuple | list) else [made])]

    def time(self) -> PeerTimes:
        return time_cold(self._library, self._launch)


def time_cold(library: Library, launch: Callable[[], Any]) -> PeerTimes:
    """The samples wait behind a long kernel, so that the gaps between launches stay out of them."""
    library.evict()
    for cycles in (_HOLD_CYCLES, 8 * _HOLD_CYCLES):
        library.hold(cycles)
        released = library.mark()
        spans = []
        for _ in range(_SAMPLES):
            library.evict()
            start = library.mark()
            launch()
            spans.append((start, library.mark()))
        queued_in_time = not library.reached(released)
        samples = [library.elapsed_us(start, end) for start, end in spans]
        if queued_in_time:
            return PeerTimes(samples, "cold")
    return PeerTimes(samples, "cold", "it waits for the processor between launches, and that is in its time")


def _same_card(adapter: Adapter, places: list[str]) -> int:
    for index, place in enumerate(places):
        if place in adapter.card:
            return index
    raise Unsupported("the library does not see this card")
