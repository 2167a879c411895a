"""Describes a reduction over any axes as lines, each of which is read in steps."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from farm import ops

from .._lib.builtin.layout import Axis, merged, strides_of

# Whole vectors would waste too much of a shorter run.
_LEAST_UNALIGNED_RUN = 8


@dataclass(frozen=True)
class Sets:
    x: ops.Tensor
    kept: Sequence[Axis]
    reduced: Sequence[Axis]

    @property
    def lines(self) -> int:
        return math.prod(axis.length for axis in self.kept)

    @property
    def count(self) -> int:
        """The elements of each line."""
        return self.x.size // self.lines

    @property
    def run(self) -> int:
        """The neighbouring elements of a line that are read as vectors, or 0 if it is read as columns."""
        length, stride = self.reduced[-1]
        return length if stride == 1 and (length % 4 == 0 or length >= _LEAST_UNALIGNED_RUN) else 0

    @property
    def inner(self) -> int:
        """The lines whose elements are neighbours."""
        length, stride = self.kept[-1]
        return length if stride == 1 else 1

    @property
    def aligned(self) -> bool:
        return bool(self.run) or self.inner % 4 == 0 or self.count == 1

    @property
    def lanes_adjoin(self) -> bool:
        """Whether a vector's columns are neighbours. Short float16 rows are, to store their results as words."""
        return self.aligned or (self.inner == 1 and self.x.itemsize == 2)

    @property
    def cells(self) -> int:
        """The vectors that one run can touch."""
        return ops.ceil_div(self.run + (3 if self.run % 4 else 0), 4) or 1

    @property
    def run_axes(self) -> list[Axis]:
        return merged(self.reduced[:-1] if self.run else self.reduced)

    @property
    def steps(self) -> int:
        return math.prod(axis.length for axis in self.run_axes) * self.cells


def sets_of(x: ops.Tensor, axes: Sequence[int]) -> Sets:
    every = [Axis(*pair) for pair in zip(x.shape, strides_of(x.shape), strict=True)]
    kept = [each for axis, each in enumerate(every) if axis not in axes]
    if not x.size:
        return Sets(x, [Axis(math.prod(each.length for each in kept), 0)], merged([]))
    return Sets(x, merged(kept), merged(every[axis] for axis in sorted(axes)))
