"""What a shader moves as one element: a word wherever it can, since that halves the work for float16."""

from collections.abc import Iterable
from typing import NamedTuple

from farm import ops


class Unit(NamedTuple):
    # Of the tensors' own elements, and of what stands for them.
    itemsize: int
    nbytes: int

    def count(self, elements: int) -> int:
        return elements * self.itemsize // self.nbytes

    def flat(self, elements: int) -> ops.Tensor:
        """A tensor of so many elements, as the shader sees it."""
        return ops.Tensor("uint32" if self.nbytes == 4 else "float16", (self.count(elements),))


def unit_for(tensor: ops.Tensor, spans: Iterable[int]) -> Unit:
    """`spans` are all the lengths and offsets at which the elements may be parted."""
    return Unit(tensor.itemsize, 2 if tensor.itemsize == 2 and not multiples(2, spans) else 4)


def multiples(factor: int, spans: Iterable[int]) -> bool:
    return all(span % factor == 0 for span in spans)
