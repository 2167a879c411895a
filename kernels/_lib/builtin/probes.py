"""Revealing inputs that several families share."""

from collections.abc import Iterator

import numpy as np

from farm import ops

# Above this many elements, random float32 values tell places apart well enough.
_MAX_PROBED_FLOATS = 1 << 16


def random_bits(inputs: ops.Arrays, rng: np.random.Generator) -> Iterator[ops.Probe]:
    """For inputs of one type, whose timed values may be too alike to show an element taken from the wrong place.

    They include subnormals and infinities, which a copy through float arithmetic would change.
    """
    largest = max(inputs.values(), key=np.size)
    if largest.dtype == np.bool_ or (largest.dtype == np.float32 and largest.size > _MAX_PROBED_FLOATS):
        return
    unsigned, drawn = np.dtype(f"u{largest.itemsize}"), {}
    for name, values in inputs.items():
        noise = np.asarray(rng.integers(np.iinfo(unsigned).max, size=values.shape, dtype=unsigned, endpoint=True))
        noise = noise.view(values.dtype)
        # WGSL does not promise to keep a NaN's payload.
        drawn[name] = np.where(np.isnan(noise), np.inf, noise) if values.dtype.kind == "f" else noise
    yield ops.Probe("random bits", drawn)


def make_positive(values: ops.Array) -> None:
    """Values that the case gives are read-only, and stay as they are."""
    if values.flags.writeable:
        np.abs(values, out=values)
