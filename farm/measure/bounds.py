"""A check as the least and the greatest value of each element, which a shader can test with integers alone."""

import numpy as np

from farm.measure.inputs import as_stored, stored_dtype
from farm.measure.mismatch import BLOCK, bits
from farm.ops.operator import Array, Tolerance

# By item size. From the first NaN past +infinity round to the first past -infinity: every NaN, and nothing else.
ANY_NAN = {2: (0x7C01, 0xFC01), 4: (0x7F800001, 0xFF800001)}


def element_bounds(expected: Array, tolerance: Tolerance | None, dtype: str) -> tuple[Array, Array]:
    """Flat, and as stored. They admit all that `first_difference` does, and at most one more value at each end."""
    with np.errstate(all="ignore"):
        rounded = as_stored(expected.astype(stored_dtype(dtype), copy=False)).reshape(-1)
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
