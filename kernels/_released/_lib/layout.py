"""Index arithmetic that the built-in planners share."""

from collections.abc import Iterable
from typing import NamedTuple

from farm.ops import Invalid, Problem, Tensor


class Axis(NamedTuple):
    """One axis of a view: its length, and how far apart its elements are in the buffer."""

    length: int
    stride: int


def strides_of(shape: tuple[int, ...]) -> list[int]:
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
    return result or [Axis(1, 1)]


def widest(*counts: int, limit: int = 4) -> int:
    """The widest vector, up to `limit` lanes, that divides every count."""
    return next(lanes for lanes in (4, 2, 1) if lanes <= limit and all(count % lanes == 0 for count in counts))


def vector(scalar: str, lanes: int) -> str:
    return scalar if lanes == 1 else f"vec{lanes}<{scalar}>"


def power_of_two_above(count: int) -> int:
    """The least power of two that is at least `count`."""
    return 1 << max(0, count - 1).bit_length()


def power_of_two_below(count: int) -> int:
    """The greatest power of two that is at most `count`, and at least 1."""
    return 1 << max(1, count).bit_length() - 1


def is_half(tensor: Tensor) -> bool:
    return tensor.dtype == "float16"


def gpu_input(problem: Problem, name: str, *, allow_bool: bool = True) -> Tensor:
    tensor = problem[name]
    if tensor.dtype == "int64" or (tensor.dtype == "bool" and not allow_bool):
        allowed = "float32, float16, int32, uint32" + ", bool" * allow_bool
        raise Invalid(f"inputs.{name}.dtype", f"must be one of {allowed}, not {tensor.dtype}")
    return tensor
