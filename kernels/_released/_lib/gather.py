"""Plans that copy a strided view of one tensor into another, bit for bit."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from farm.ops import Array, Plan, Probe, Tensor, ceil_div, dispatch, read, require, write

from .layout import Axis, is_half, merged

# Above this many elements, random float32 values tell places apart well enough.
_MAX_PROBED_FLOATS = 1 << 16


@dataclass(frozen=True)
class Gather:
    source: str
    sink: str
    tensor: Tensor
    axes: Sequence[Axis]
    offset: int = 0

    @property
    def count(self) -> int:
        return math.prod(axis.length for axis in self.axes)

    @property
    def words(self) -> int:
        return ceil_div(self.count * self.tensor.itemsize, 4)

    def by_words(self, threads: int) -> Plan:
        """Works for any view."""
        step = dispatch(
            "_lib/gather_words.wgsl",
            [read(self.source, "u32", name="source"), write(self.sink, "u32", name="sink")],
            groups=ceil_div(self.words, threads),
            threads=threads,
            axes=merged(self.axes),
            offset=self.offset,
            half=is_half(self.tensor),
            COUNT=self.count,
            WORDS=self.words,
        )
        return Plan([step])

    def by_vectors(self, threads: int, steps: int) -> Plan:
        lanes = 16 // self.tensor.itemsize
        axes = merged(self.axes)
        *outer, run = axes
        require(run.length >= lanes or not outer, "the innermost run is shorter than a vector")
        first_lane = 0 if run.stride > 0 else lanes - 1
        aligned = (
            abs(run.stride) == 1
            and self.offset % lanes == first_lane
            and (run.length % lanes == 0 or not outer)
            and all(axis.stride % lanes == 0 for axis in outer)
        )
        vectors = ceil_div(self.count, lanes)
        step = dispatch(
            "_lib/gather_vectors.wgsl",
            [
                read(self.source, "vec4<u32>" if aligned else "u32", name="source"),
                write(self.sink, "vec4<u32>", name="sink"),
            ],
            groups=ceil_div(vectors, threads * steps),
            threads=threads,
            axes=axes,
            offset=self.offset,
            aligned=aligned,
            half=is_half(self.tensor),
            LANES=lanes,
            STEPS=steps,
            VECTORS=vectors,
            WORDS=self.words,
        )
        return Plan([step])


def telling_bits(name: str, values: Array, rng: np.random.Generator) -> Iterator[Probe]:
    """Random bits, where the timed values are too alike to show an element taken from the wrong place.

    They include subnormals and infinities, which a copy through float arithmetic would change.
    """
    if values.dtype == np.bool_ or (values.dtype == np.float32 and values.size > _MAX_PROBED_FLOATS):
        return
    unsigned = np.dtype(f"u{values.itemsize}")
    noise = rng.integers(np.iinfo(unsigned).max, size=values.shape, dtype=unsigned, endpoint=True).view(values.dtype)
    # WGSL does not promise to keep a NaN's payload.
    yield Probe("random bits", {name: np.where(np.isnan(noise), np.inf, noise) if values.dtype.kind == "f" else noise})
