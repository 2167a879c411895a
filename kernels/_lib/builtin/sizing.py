"""What the planners share in choosing sizes."""

from typing import NamedTuple, TypeVar

from farm import ops

Sizes = TypeVar("Sizes", bound=NamedTuple)


def tuned(wish: Sizes, tunables: ops.Tunables) -> Sizes:
    """Each field gives way to the tunable of its name in capitals, unless that is 0."""
    return wish._make(tunables[name.upper()] or value for name, value in wish._asdict().items())


def bindings_for(nbytes: int, gpu: ops.Capabilities) -> int:
    """The farm binds a buffer past the binding limit as several windows, each from a multiple of 256 bytes."""
    return ops.ceil_div(nbytes, gpu.max_binding_bytes // 256 * 256)


def power_of_two_above(count: int) -> int:
    """The least power of two that is at least `count`."""
    return 1 << max(0, count - 1).bit_length()


def power_of_two_below(count: int) -> int:
    """The greatest power of two that is at most `count`, and at least 1."""
    return 1 << max(1, count).bit_length() - 1
