"""One set of inputs with its expected outputs, and how the host and a shader hold an output to them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from farm.model.tensor import Tensor
from farm.ops.operator import Array, Arrays, Tolerance

# Small enough for the temporaries to stay in the processor's cache.
BLOCK = 1 << 16
# Each reads the same as float32 or as two float16s: NaN, which spoils a sum, and a huge
# negative number, which spoils a minimum that passes over NaN.
NAN_POISON = 0x7FDB7FDB
LOW_POISON = 0xFB5AFB5A
# By item size. From the first NaN past +infinity round to the first past -infinity: every NaN, and nothing else.
ANY_NAN = {2: (0x7C01, 0xFC01), 4: (0x7F800001, 0xFF800001)}


@dataclass(frozen=True)
class Check:
    name: str
    inputs: Arrays
    expected: Arrays
    # For each output. None demands the same bits.
    tolerances: Mapping[str, Tolerance | None]
    # For whoever fails it, where the kernel need not be what is at fault.
    advice: str = ""
    # Outputs that have passed. One with the same bits needs no second look.
    passed: dict[str, Array] = field(default_factory=dict)
    _bounds: dict[str, tuple[Array, Array]] = field(default_factory=dict)

    def bounds(self, output: str, tensor: Tensor) -> tuple[Array, Array]:
        if output not in self._bounds:
            self._bounds[output] = _element_bounds(self.expected[output], self.tolerances[output], tensor.stored)
        return self._bounds[output]


def bits(values: Array) -> Array:
    return values.view(f"u{values.itemsize}")


def holds_poison(values: Array, poison: int) -> Array:
    """For each element. A narrow one is compared with the low end of the word."""
    return np.asarray(bits(values) == poison % (1 << 8 * values.itemsize))


def coordinates(flat_index: int, shape: tuple[int, ...]) -> list[int]:
    return [int(each) for each in np.unravel_index(flat_index, shape)]


def first_difference(actual: Array, expected: Array, tolerance: Tolerance | None, poison: int | None) -> int | None:
    """A flat index, or None if all is well. An element that still holds the `poison` word was never written."""
    shape = actual.shape
    actual, expected = actual.reshape(-1), expected.reshape(-1)
    absolute = np.broadcast_to(tolerance.absolute if tolerance else 0.0, shape).reshape(-1)
    for start in range(0, actual.size, BLOCK):
        block = slice(start, start + BLOCK)
        with np.errstate(all="ignore"):
            rounded = expected[block].astype(actual.dtype, copy=False)
            good = bits(actual[block]) == bits(rounded)
            if tolerance and not good.all():
                close = _close(actual[block], expected[block], rounded, absolute[block], tolerance.relative)
                # Any byte may be a right answer.
                if poison is not None and actual.itemsize > 1:
                    close &= ~holds_poison(actual[block], poison)
                good |= close
        if not good.all():
            return start + int(good.argmin())
    return None


def _close(actual: Array, expected: Array, rounded: Array, absolute: Array, relative: float) -> Array:
    wide = expected.astype(np.float64, copy=False)
    bound = absolute + relative * np.abs(wide)
    # An infinite bound would excuse anything.
    within = (np.abs(actual - wide) <= bound) & np.isfinite(bound)
    close: Array = within | (actual == rounded) | (np.isnan(actual) & np.isnan(wide))
    return close


def _element_bounds(expected: Array, tolerance: Tolerance | None, dtype: str) -> tuple[Array, Array]:
    """The least and the greatest value of each element, flat and as stored.

    They admit all that `first_difference` does, and at most one more value at each end.
    """
    with np.errstate(all="ignore"):
        rounded = np.ascontiguousarray(expected.astype(dtype, copy=False)).reshape(-1)
        if tolerance is None:
            return rounded, rounded
        absolute = np.broadcast_to(tolerance.absolute, expected.shape).reshape(-1)
        flat, low, high = expected.reshape(-1), np.empty_like(rounded), np.empty_like(rounded)
        around = _around_floats if rounded.dtype.kind == "f" else _around_integers
        for start in range(0, rounded.size, BLOCK):
            block = slice(start, start + BLOCK)
            wide = flat[block].astype(np.float64, copy=False)
            reach = absolute[block] + tolerance.relative * np.abs(wide)
            reach[~np.isfinite(reach)] = 0
            low[block], high[block] = around(wide - reach, wide + reach, rounded[block])
    return low, high


def _around_floats(low: Array, high: Array, rounded: Array) -> tuple[Array, Array]:
    largest = float(np.finfo(rounded.dtype).max)
    low, high = np.maximum(low, -largest).astype(rounded.dtype), np.minimum(high, largest).astype(rounded.dtype)
    low[low == 0], high[high == 0] = -0.0, 0.0
    if not (finite := np.isfinite(rounded)).all():
        low[~finite], high[~finite] = np.minimum(low, rounded)[~finite], np.maximum(high, rounded)[~finite]
        bits(low)[np.isnan(rounded)], bits(high)[np.isnan(rounded)] = ANY_NAN[rounded.itemsize]
    return low, high


def _around_integers(low: Array, high: Array, rounded: Array) -> tuple[Array, Array]:
    limits = np.iinfo(rounded.dtype)
    # An answer that overflowed the type has wrapped round, and only that value will do.
    wrapped = ~((low - 1 < rounded) & (rounded < high + 1))
    low = np.where(wrapped, rounded, np.clip(np.ceil(low), limits.min, rounded))
    high = np.where(wrapped, rounded, np.clip(np.floor(high), rounded, limits.max))
    return low.astype(rounded.dtype), high.astype(rounded.dtype)
