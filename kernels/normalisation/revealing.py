"""Inputs that show what random ones hide. Among many like terms, one that is dropped changes too little."""

import numpy as np

from farm import ops

# Beyond this many elements, a case gets only the probe that shows a dropped term.
MAX_PROBED = 1 << 21


def add_peaks(lines: ops.Array, height: float, rng: np.random.Generator) -> None:
    """Puts values near `height` at both ends of each line and at two places between. The lines are the middle axis."""
    outer, length, inner = lines.shape
    places = rng.integers(length, size=(outer, 4, inner))
    places[:, 0], places[:, 1] = 0, length - 1
    np.put_along_axis(lines, places, height + rng.uniform(-1, 1, places.shape), axis=1)
