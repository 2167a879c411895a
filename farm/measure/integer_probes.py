"""Probes over the whole range of integer inputs. A case's own are mostly -1, 0 and 1, which leave most bits untried."""

import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from farm.measure.expectations import Check
from farm.model.tensor import Tensor
from farm.ops.blame import KernelError
from farm.ops.operator import Array, Arrays, Invalid
from farm.ops.plan import Unsupported

# The range widens in steps, since a reference that loops or allocates by its values would never return from the last.
_BITS = (2, 8, 16, 24, 32)
# A step that takes so many times the processor time of the one before, and so many seconds more, is such a reference.
_GROWTH, _SLACK_S = 8, 0.02


class _Reach(NamedTuple):
    check: Check | None
    # Why the check, if there is one, stops short of the whole range.
    shortfall: str | None = None


class IntegerProbes:
    """`build` makes a named check in which these inputs replace the case's own."""

    def __init__(
        self,
        inputs: Mapping[str, Tensor],
        ranges: Mapping[str, tuple[int, int]],
        outputs: Mapping[str, Tensor],
        build: Callable[[str, Arrays], Check],
    ) -> None:
        self._inputs, self._ranges, self._outputs, self._build = inputs, ranges, outputs, build
        self.checks: list[Check] = []
        self.warnings: list[str] = []
        if len(inputs) > 1:
            check, shortfall = self._widest(list(inputs), "integers over their whole range")
            if check and not shortfall:
                self.checks.append(check)
                return
        # One input, such as a list of indices, must not keep the others from being tried.
        for name, tensor in inputs.items():
            check, shortfall = self._widest([name], f"{name} over its whole range")
            if check:
                self.checks.append(check)
            if shortfall:
                self.warnings.append(
                    f"{name} is not checked over the whole range of {tensor.dtype}, because {shortfall};"
                    " declare its valid values with @op.ranges"
                )

    def _widest(self, names: list[str], title: str) -> _Reach:
        if all(name in self._ranges for name in names):
            # The reference must have an answer for what the operator itself declares.
            return _Reach(self._build(title, self._values(names, _BITS[-1])))
        check, of_bytes, allowed_s = None, None, float("inf")
        for bits in _BITS:
            started = time.thread_time()
            label = title if bits == _BITS[-1] else f"{bits}-bit {', '.join(names)}"
            try:
                check = self._build(label, self._values(names, bits))
            except (KernelError, Invalid, Unsupported, MemoryError) as refusal:
                return _Reach(None, f"the reference refuses such values ({str(refusal) or type(refusal).__name__})")
            if (spent_s := time.thread_time() - started) > allowed_s:
                return _Reach(None, "the reference takes ever longer on larger values")
            for name, tensor in self._outputs.items():
                if _overflows(check.expected[name], tensor.dtype):
                    return _Reach(of_bytes, f"{name} cannot hold the answers")
            if bits == 8:
                of_bytes = check
            allowed_s = _GROWTH * spent_s + _SLACK_S
        return _Reach(check)

    def _values(self, names: list[str], bits: int) -> Arrays:
        """Random, with both ends of the range among them."""
        rng, made = np.random.default_rng(3), {}
        for name in names:
            tensor = self._inputs[name]
            width = min(bits, np.iinfo(tensor.dtype).bits)
            least = 0 if tensor.dtype.startswith("u") else -(1 << width - 1)
            ends = self._ranges.get(name, (least, least + (1 << width) - 1))
            made[name] = np.asarray(rng.integers(*ends, tensor.shape, np.dtype(tensor.dtype), endpoint=True))
            if tensor.size > 2:
                made[name].flat[rng.choice(tensor.size, 2, replace=False)] = ends
        return made


def _overflows(expected: Array, dtype: str) -> bool:
    """Integers wrap alike in NumPy and WGSL. What becomes of a float that is too large is defined in neither."""
    if expected.dtype.kind != "f" or dtype == "bool" or not expected.size:
        return False
    limits = np.finfo(dtype) if dtype.startswith("float") else np.iinfo(dtype)
    return not (float(limits.min) <= float(expected.min()) and float(expected.max()) <= float(limits.max))
