"""Conv, as the product of each group's weights with the windows of its input."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from farm import ops

from .._lib.builtin.dot_products import exact, multiplied, norms, signs, summed
from .._lib.builtin.layout import Axis
from .._lib.builtin.slides import ATTRS, Slide, slides_of
from .._lib.builtin.tensors import reads
from .._lib.builtin.validation import FLOATS, typed
from .product import Bias, Dense, Product, Reading
from .variants import TUNABLES, add_variants

op = ops.Operator("Conv", inputs=["x", "w", "bias?"], outputs=["y"], attrs={**ATTRS, "group": 1}, tunables=TUNABLES)


@dataclass(frozen=True)
class Windows:
    x: ops.Tensor
    slides: Sequence[Slide]
    group_channels: int
    by_depth = only_along = False

    def reading(self, side: str, along: bool) -> Reading:
        slides, pixels = self.slides, math.prod(self.x.shape[2:])
        if pointwise := all(each.taps == 1 and each.tiles for each in slides):
            slides = [Slide(pixels, 1, 1, 1, 0, 0, pixels)]
        constants = {
            "right_shader": "windows.wgsl",
            "slides": slides,
            "GROUP_CHANNELS": self.group_channels,
            "PADDED": any(each.pad_before or each.pad_after for each in slides),
            "FOURS_IN_A_ROW": slides[-1].outputs % 4 == 0,
        }
        return Reading({"x": reads("x", self.x, aligned=pointwise and pixels % 4 == 0)}, constants)


def _slides(problem: ops.Problem) -> list[Slide]:
    x = typed(problem, "x", FLOATS)
    w = typed(problem, "w", [x.dtype])
    if len(w.shape) != len(x.shape) or 0 in w.shape[2:]:
        raise ops.Invalid("inputs.w.shape", f"must have {len(x.shape)} axes like x, and a window that is not empty")
    if (given := problem.integers("kernel_shape")) and given != list(w.shape[2:]):
        raise ops.Invalid(problem.place("kernel_shape"), f"is {given}, but w has a window of {list(w.shape[2:])}")
    return slides_of(problem, w.shape[2:])


def _product(problem: ops.Problem) -> Product:
    slides, x, w, groups = _slides(problem), problem["x"], problem["w"], problem.integer("group")
    if groups < 1 or w.shape[0] % groups or w.shape[1] * groups != x.shape[1]:
        cause = f"x's {x.shape[1]} channels and w's {w.shape[0]} by {w.shape[1]} do not make {groups} group(s)"
        raise ops.Invalid(problem.place("group"), cause)
    if "bias" in problem and typed(problem, "bias", [x.dtype]).shape != w.shape[:1]:
        raise ops.Invalid("inputs.bias.shape", f"must be {list(w.shape[:1])}, not {list(problem['bias'].shape)}")
    rows, depth, pixels = w.shape[0] // groups, math.prod(w.shape[1:]), math.prod(each.outputs for each in slides)
    left = Dense("w", w, [Axis(groups, rows * depth)], Axis(rows, depth), Axis(depth, 1))
    y = ops.Tensor(x.dtype, (x.shape[0], w.shape[0], *(each.outputs for each in slides)))
    bias = Bias("bias", problem["bias"], [Axis(w.shape[0], 1)], 0) if "bias" in problem else None
    right = Windows(x, slides, w.shape[1])
    return Product(groups, rows, x.shape[0] * pixels, depth, left, right, y, bias, span=pixels)


op.shapes(lambda problem: {"y": _product(problem).y})
add_variants(op, _product)


@op.traffic
def _what_the_windows_touch(problem: ops.Problem) -> tuple[int, int]:
    x = problem["x"]
    touched = math.prod((*x.shape[:2], *(each.touched for each in _slides(problem)))) * x.itemsize
    return sum(each.nbytes for each in problem.inputs.values()) - x.nbytes + touched, _product(problem).y.nbytes


def _taps(slides: Sequence[Slide], x: ops.Array) -> Iterator[ops.Array]:
    """For each place in the window, what it covers at every output pixel. The pixels are the last axes of x."""
    padded = np.pad(x, [(0, 0)] * (x.ndim - len(slides)) + [(each.pad_before, each.pad_after) for each in slides])
    for tap in itertools.product(*(range(each.taps) for each in slides)):
        spans: list[Any] = [
            slice(n * each.dilation, n * each.dilation + each.outputs * each.stride, each.stride)
            for n, each in zip(tap, slides, strict=True)
        ]
        yield padded[(Ellipsis, *spans)].reshape(*x.shape[: -len(slides)], math.prod(each.outputs for each in slides))


def _grouped(problem: ops.Problem, inputs: ops.Arrays) -> tuple[Product, ops.Array, ops.Array, ops.Array]:
    """With x as [images, groups, channels, …], w as [groups, rows, channels, taps], the bias as [groups, rows, 1]."""
    product, x, w = _product(problem), inputs["x"], inputs["w"]
    bias = inputs.get("bias", np.zeros(len(w))).astype(np.float64).reshape(product.batches, product.rows, 1)
    x = x.reshape(len(x), product.batches, w.shape[1], *x.shape[2:])
    return product, x, w.reshape(product.batches, product.rows, w.shape[1], math.prod(w.shape[2:])), bias


@op.reference
def _tap_by_tap(problem: ops.Problem, inputs: ops.Arrays) -> ops.Arrays:
    product, x, w, bias = _grouped(problem, inputs)
    y = np.zeros((len(x), product.batches, product.rows, product.span)) + bias
    for tap, covered in enumerate(_taps(_slides(problem), x.astype(np.float64))):
        y += w[..., tap] * covered if w.shape[2] == 1 else multiplied(w[..., tap], covered)
    return {"y": y.reshape(product.y.shape)}


@op.tolerance
def _of_a_sum(problem: ops.Problem, inputs: ops.Arrays) -> ops.Tolerance:
    product, x, w, bias = _grouped(problem, inputs)
    windows = np.sqrt(sum(_taps(_slides(problem), norms(x, 2) ** 2)))
    magnitudes = norms(w.reshape(*w.shape[:2], product.depth), 2) * windows + np.abs(bias)
    return summed(product.y.dtype, product.depth, magnitudes.reshape(product.y.shape))


@op.probes
def _signs(problem: ops.Problem, inputs: ops.Arrays, rng: np.random.Generator) -> Iterator[ops.Probe]:
    yield ops.Probe("terms of ±1", {name: signs(each, rng) for name, each in inputs.items()}, exact(problem["x"].dtype))


@op.peer("torch")
def _torch(torch: Any, problem: ops.Problem) -> Callable[..., Any]:
    slides, functional = _slides(problem), torch.nn.functional
    ops.require(len(slides) <= 3, "PyTorch convolves over three axes at most")
    # Or cuDNN would round float32 terms to ten bits.
    torch.backends.cudnn.allow_tf32 = False
    even = all(each.pad_before == each.pad_after for each in slides)
    pads = [n for each in reversed(slides) for n in (each.pad_before, each.pad_after)]
    strides, padding, dilations = zip(*((s.stride, s.pad_before * even, s.dilation) for s in slides), strict=True)
    convolve, groups = getattr(functional, f"conv{len(slides)}d"), problem.integer("group")
    return lambda x, w, bias=None: convolve(
        x if even else functional.pad(x, pads), w, bias, strides, padding, dilations, groups
    )
