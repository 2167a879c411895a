"""Index arithmetic that the planners share."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from farm.ops import Invalid


class Axis(NamedTuple):
    """One axis of a view: its length, and how far apart its elements are in the buffer."""

    length: int
    stride: int


def around(shape: Sequence[int], axis: int) -> tuple[int, int, int]:
    """The shape as three axes: all those before this one, itself, and all those after it."""
    return math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])


def strides_of(shape: Sequence[int]) -> list[int]:
    strides = [1] * len(shape)
    for axis in reversed(range(len(shape) - 1)):
        strides[axis] = strides[axis + 1] * shape[axis + 1]
    return strides


def merged(axes: Iterable[Axis]) -> list[Axis]:
    """The same view with the fewest axes, and at least one. Fewer axes mean fewer divisions and longer runs."""
    result: list[Axis] = []
    for axis in axes:
        if axis.length == 1:
            continue
        if result and result[-1].stride == axis.length * axis.stride:
            result[-1] = Axis(result[-1].length * axis.length, axis.stride)
        else:
            result.append(axis)
    return result or [Axis(1, 0)]


def broadcast_shape(shapes: dict[str, Sequence[int]]) -> tuple[int, ...]:
    """Of inputs, by their names."""
    whole = [1] * max(map(len, shapes.values()))
    for name, shape in shapes.items():
        for axis, length in enumerate(shape, len(whole) - len(shape)):
            if length != whole[axis] and 1 not in (length, whole[axis]):
                raise Invalid(f"inputs.{name}.shape", f"{list(shape)} does not broadcast with {whole}")
            whole[axis] = length if whole[axis] == 1 else whole[axis]
    return tuple(whole)


def broadcast_axes(shape: Sequence[int], whole: Sequence[int]) -> list[Axis]:
    """A tensor of this shape, seen as one of the `whole` shape."""
    own = [*[1] * (len(whole) - len(shape)), *shape]
    return merged(Axis(n, stride * (length > 1)) for n, length, stride in zip(whole, own, strides_of(own), strict=True))
