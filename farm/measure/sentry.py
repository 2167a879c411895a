"""Stands over the timed launches: each starts from poison, and has its outputs checked on the device."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from farm.measure.expectations import ANY_NAN, NAN_POISON, Check, bits
from farm.measure.plain import own_shaders
from farm.measure.poisoning import Poisoner
from farm.model.adapter import Capabilities
from farm.model.tensor import DType, Tensor
from farm.ops.buffers import Buffers
from farm.ops.lowering import lower
from farm.ops.operator import Array
from farm.ops.plan import Plan, ceil_div, dispatch, read, write
from farm.ops.program import GUARD, Program, Step, View, storage_slot
from farm.runtimes.loaded import Loaded, fill_with_guards
from farm.runtimes.runtime import ComputePass, Copy, Launch

_THREADS, _STEPS = 64, 8
# Few enough workgroups for one dimension of a dispatch.
_MAX_WINDOW_BYTES = 128 << 20
# Each window has a report of its own, and a binding's offset must be a multiple of this.
_REPORT_BYTES = 256
# The bounds of an element that may hold anything.
_ANYTHING = {"float16": (0xFFFF, 0x7FFF), "int16": (0, 0xFFFF), "int8": (0, 0xFF), "uint8": (0, 0xFF)}


class Sighting(NamedTuple):
    """A word that a timed launch got wrong. `position` counts words from the start of the buffer's guard."""

    output: str
    position: int
    value: int


class Sentry(Poisoner):
    def __init__(self, original: Loaded, check: Check, gpu: Capabilities) -> None:
        """`original` holds outputs that have just passed the check, between guards of NaN."""
        self._device = original.device
        self._outputs = outputs = original.program.outputs
        bounds = {name: _bounds(check, name, tensor) for name, tensor in outputs.items()}
        window = min(_MAX_WINDOW_BYTES, gpu.max_binding_bytes // GUARD * GUARD)
        self._windows = [(name, start) for name in outputs for start in range(0, original.buffers[name].size, window)]
        steps = []
        for number, (name, start) in enumerate(self._windows):
            size, exact = min(window, original.buffers[name].size - start), not bounds[name]
            # The offsets reach back over the front guard, so that it is checked too.
            roles = enumerate(("actual", *_roles(exact)))
            views = [View(f"{role} {name}", start - GUARD, size, storage_slot(n, False)) for n, role in roles]
            views.append(View("report", number * _REPORT_BYTES, 16, storage_slot(len(views), True)))
            grid = (ceil_div(size, 16 * _THREADS * _STEPS), 1, 1)
            steps.append(replace(_step(outputs[name].stored, exact, gpu), views=views, grid=grid))
        own = {f"{role} {name}": outputs[name] for name in outputs for role in _roles(not bounds[name])}
        own["report"] = Tensor("uint32", (len(steps), _REPORT_BYTES // 4))
        self._own = Loaded(self._device, Program("sentry", {}, {}, own, {}, []))
        self._program = replace(self._own.program, steps=steps)
        self._dry_program = replace(self._program, steps=list(map(_dry, steps)))
        for name in outputs:
            self._store_bounds(name, bounds[name], original)

    def around(self, launch: Launch, *, zero_state: bool, dry: bool) -> Launch:
        placed = launch.timed
        guards = [fill_with_guards(placed, name, NAN_POISON) for name in placed.program.outputs]
        poisoned = super().around(launch, zero_state=zero_state, dry=dry)
        return poisoned._replace(
            setup=[*launch.setup, *guards],
            after=[self._check(self._program, placed)],
            dry_after=[self._check(self._dry_program, placed)] if dry else [],
        )

    def sightings(self) -> list[Sighting]:
        """At most one for each window of each output, from all the launches so far."""
        reports = self._own.read("report")[GUARD:].view(np.uint32).reshape(-1, _REPORT_BYTES // 4)
        return [
            Sighting(name, start // 4 + int(report[1]), int(report[2]))
            for (name, start), report in zip(self._windows, reports, strict=False)
            if report[0]
        ]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._own.close()

    def _store_bounds(self, name: str, bounds: dict[str, Array], original: Loaded) -> None:
        """They start as a copy of the verified output, which also gives them its guards."""
        for role in bounds or ["low"]:
            buffer = self._own.buffers[f"{role} {name}"]
            self._device.submit([Copy(original.buffers[name], buffer, buffer.size)])
            if bounds:
                self._device.write(buffer, GUARD, bounds[role].view(np.uint8))

    def _check(self, program: Program, placed: ComputePass) -> ComputePass:
        actual = {f"actual {name}": placed.buffers[name] for name in self._outputs}
        return self._device.bind(program, self._own.buffers | actual)


def _dry(step: Step) -> Step:
    """The same shader on the same memory, so that it takes as long. A longer report tells it to find no fault."""
    *views, report = step.views
    return replace(step, views=[*views, report._replace(size=2 * report.size)])


def _bounds(check: Check, name: str, tensor: Tensor) -> dict[str, Array]:
    """`low` and `high`, in whole words. None are needed where only the verified output's own bits will do."""
    # Narrow elements may share their last word with padding, which a kernel may write.
    spare = -tensor.nbytes % 4 // tensor.itemsize
    if check.tolerances[name] is None and not spare:
        return {}
    low, high = map(bits, check.bounds(name, tensor))
    if spare:
        paddings = (np.full(spare, value, low.dtype) for value in _ANYTHING[tensor.stored])
        low, high = map(np.append, (low, high), paddings)
    return {"low": low, "high": high}


def _roles(exact: bool) -> tuple[str, str]:
    """The buffers that serve as the shader's `low` and `high`."""
    return "low", "low" if exact else "high"


@cache
def _step(dtype: DType, exact: bool, gpu: Capabilities) -> Step:
    """Sizes come from the bindings, so that a process compiles each kind of check once."""
    itemsize, is_float = 4 if exact else np.dtype(dtype).itemsize, dtype.startswith("float") and not exact
    half = itemsize == 2
    tensors = dict.fromkeys(("actual", "low", "high"), Tensor("uint32", (4,)))
    check = dispatch(
        "sentry.wgsl",
        [*(read(name, "vec4<u32>") for name in tensors), write("report", "atomic<u32>")],
        groups=1,
        threads=_THREADS,
        STEPS=_STEPS,
        EXACT=exact,
        FLOAT=is_float,
        BITS=8 * itemsize,
        # The shader moves each element to the top of a word.
        POISON=NAN_POISON & 0xFFFF0000 if half else NAN_POISON,
        FIRST_NAN=ANY_NAN[2][0] << 16 if half else ANY_NAN[4][0],
    )
    buffers = Buffers(tensors, {"report": Tensor("uint32", (4,))})
    return lower("sentry", Plan([check]), own_shaders(), buffers, gpu).steps[0]
