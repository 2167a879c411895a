"""Tolerances from the accuracy that WGSL promises. All arithmetic is in float32."""

import numpy as np

from farm import ops

# One unit in the last place of a float32, as a share of the value, at most. WGSL lets + - and * round either way.
ULP = 2.0**-23
# In ULP. That of exp(x) grows by two for each unit of |x|.
DIVISION, INVERSE_SQRT, EXP = 2.5, 2.0, 3.0
# Each of this many roundings may add half an ULP of the magnitudes summed. It covers a tree of any depth.
SUM = 16.0


def stored(dtype: str, ulps: float = 0.0, absolute: float | ops.Array = 0.0) -> ops.Tolerance:
    """For a float32 result with this error. Storing may round it either way, and may flush a subnormal to zero."""
    limits = np.finfo(dtype)
    return ops.Tolerance(ulps * ULP + float(limits.eps), absolute + float(limits.smallest_normal))
