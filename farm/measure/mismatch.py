"""Finds the first element of an output that is not what was expected."""

import numpy as np

from farm.ops.operator import Array, Tolerance

# Small enough for the temporaries to stay in the processor's cache.
BLOCK = 1 << 16
# Each reads the same as float32 or as two float16s: NaN, which spoils a sum, and a huge
# negative number, which spoils a minimum that passes over NaN.
NAN_POISON = 0x7FDB7FDB
LOW_POISON = 0xFB5AFB5A


def bits(values: Array) -> Array:
    return values.view(f"u{values.itemsize}")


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
                if poison is not None:
                    close &= bits(actual[block]) != poison % (1 << 8 * actual.itemsize)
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
