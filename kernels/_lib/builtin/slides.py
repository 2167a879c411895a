"""Where the windows of a pool or a convolution lie, from ONNX's attributes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from farm import ops

ATTRS = {"kernel_shape": None, "strides": None, "dilations": None, "pads": None, "auto_pad": "NOTSET"}
_AUTO_PADS = ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")


@dataclass(frozen=True)
class Slide:
    """How the window moves along one spatial axis."""

    length: int
    taps: int
    stride: int
    dilation: int
    pad_before: int
    pad_after: int
    outputs: int

    def places(self) -> ops.Array:
        """Of each output's taps. Those in the padding are negative, or `length` or more."""
        return (
            np.add.outer(np.arange(self.outputs) * self.stride, np.arange(self.taps) * self.dilation) - self.pad_before
        )

    def counts(self, with_padding: bool = False) -> ops.Array:
        """The taps of each output that count. Those beyond the padding never do."""
        low, high = self.counted(with_padding)
        places = self.places()
        return np.asarray(((low <= places) & (places < high)).sum(1))

    def counted(self, with_padding: bool) -> tuple[int, int]:
        return (-self.pad_before, self.length + self.pad_after) if with_padding else (0, self.length)

    def numbers(self, counts_padding: bool) -> dict[str, int]:
        """For the shaders, in the order of the Slide of taps.wgsl."""
        low, high = self.counted(counts_padding)
        sizes = {"LENGTH": self.length, "OUTPUTS": self.outputs, "TAPS": self.taps, "STRIDE": self.stride}
        return sizes | {"DILATION": self.dilation, "PAD": self.pad_before, "COUNTED_PAD": -low, "COUNTED": high - low}

    @property
    def touched(self) -> int:
        places = np.unique(self.places())
        return int(((places >= 0) & (places < self.length)).sum())

    @property
    def tiles(self) -> bool:
        """Whether the windows cover the axis exactly once."""
        apart = self.outputs == 1 or self.stride == self.taps
        return apart and self.dilation == 1 and not self.pad_before and self.outputs * self.taps == self.length


def slides_of(problem: ops.Problem, window: Sequence[int] = (), *, ceil: bool = False) -> list[Slide]:
    """Without a `window`, it is the attribute kernel_shape."""
    if not (lengths := problem["x"].shape[2:]):
        raise ops.Invalid("inputs.x.shape", "needs an axis of images, one of channels, and at least one more")
    if not window and problem.attrs["kernel_shape"] is None:
        raise ops.Invalid("attrs.kernel_shape", "is required")
    rank, auto_pad = len(lengths), problem.attrs["auto_pad"]
    if auto_pad not in _AUTO_PADS:
        raise ops.Invalid(problem.place("auto_pad"), f"must be one of {', '.join(_AUTO_PADS)}, not {auto_pad!r}")
    kernel_shape, strides, dilations = (
        _numbers(problem, name, rank, least=1) for name in ("kernel_shape", "strides", "dilations")
    )
    pads = _numbers(problem, "pads", 2 * rank, least=0)
    if auto_pad != "NOTSET" and any(pads):
        raise ops.Invalid(problem.place("pads"), f"cannot be given with auto_pad {auto_pad}")
    slides = []
    axes = zip(lengths, window or kernel_shape, strides, dilations, pads[:rank], pads[rank:], strict=True)
    for length, taps, stride, dilation, before, after in axes:
        reach = (taps - 1) * dilation + 1
        if auto_pad.startswith("SAME"):
            outputs = ops.ceil_div(length, stride)
            padding = max(0, (outputs - 1) * stride + reach - length)
            before = (padding + (auto_pad == "SAME_LOWER")) // 2
            after = padding - before
        else:
            spare, rounds_up = length + before + after - reach, ceil and auto_pad == "NOTSET"
            outputs = (ops.ceil_div(spare, stride) if rounds_up else spare // stride) + 1
            # Rounding up adds no window that would start in the padding.
            if rounds_up and (outputs - 1) * stride >= length + before:
                outputs -= 1
            if outputs < 0:
                raise ops.Invalid(
                    problem.place("kernel_shape"), f"a window of {reach} does not fit an axis of {length}"
                )
        slides.append(Slide(length, taps, stride, dilation, before, after, outputs))
    return slides


def _numbers(problem: ops.Problem, name: str, count: int, least: int) -> Sequence[int]:
    values = problem.integers(name) or [least] * count
    if len(values) != count or min(values) < least:
        raise ops.Invalid(problem.place(name), f"must hold {count} numbers of at least {least}, not {values}")
    return values
