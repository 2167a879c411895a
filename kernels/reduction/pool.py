"""A pool, as its variants see it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from farm import ops

from .._lib.builtin.slides import Slide
from .rules import Rule


class Pool(NamedTuple):
    x: ops.Tensor
    y: ops.Tensor
    slides: Sequence[Slide]
    rule: Rule
    counts_padding: bool = False
    column_major: bool = False

    @property
    def taps(self) -> int:
        return math.prod(slide.taps for slide in self.slides)

    @property
    def planes(self) -> int:
        return math.prod(self.x.shape[:2])
