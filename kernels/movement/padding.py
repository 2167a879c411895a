"""ONNX Pad. Negative pads crop first, so the margins repeat only what is kept."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from farm import ops

from .margins import Margins, plan_pad
from .moving import moving

op = moving("Pad", ["data", "constant_value?"], "output", attrs={"mode": "constant"}, parameters=["pads", "axes"])

_TORCH_MODES = {"constant": "constant", "reflect": "reflect", "edge": "replicate", "wrap": "circular"}


def _mode(problem: ops.Problem) -> str:
    if (mode := problem.attrs["mode"]) not in tuple(_TORCH_MODES):
        raise ops.Invalid(problem.place("mode"), f"must be one of {', '.join(_TORCH_MODES)}, not {mode!r}")
    return str(mode)


def _margins(problem: ops.Problem) -> list[Margins]:
    shape, pads, given = problem["data"].shape, problem.integers("pads"), problem.axes("axes", "data")
    axes = range(len(shape)) if given is None else given
    if pads is None or len(pads) != 2 * len(axes):
        raise ops.Invalid(problem.place("pads"), f"must have {2 * len(axes)} values: each axis's start, then its end")
    margins = [Margins(0, 0, size, size) for size in shape]
    for axis, before, after in zip(axes, pads, pads[len(axes) :], strict=False):
        if (length := shape[axis] + before + after) < 0:
            raise ops.Invalid(problem.place("pads"), f"crop more than the {shape[axis]} elements of axis {axis}")
        kept = max(0, shape[axis] + min(before, 0) + min(after, 0))
        margins[axis] = Margins(max(before, 0), max(-before, 0), kept, length)
    return margins


@op.shapes
def shapes(problem: ops.Problem) -> dict[str, ops.Tensor]:
    data, margins = problem["data"], _margins(problem)
    output = ops.Tensor(data.dtype, tuple(axis.length for axis in margins))
    if _mode(problem) != "constant" and output.size and not all(axis.kept for axis in margins):
        raise ops.Invalid(problem.place("pads"), f"leave no elements for the mode {_mode(problem)} to repeat")
    if (value := problem.inputs.get("constant_value")) and (value.dtype, value.size) != (data.dtype, 1):
        raise ops.Invalid("inputs.constant_value", f"must be one {data.dtype}, as data is")
    return {"output": output}


def _windows(problem: ops.Problem) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """Where the kept elements are in the input, and in the output."""
    margins = _margins(problem)
    return (
        tuple(slice(axis.start, axis.start + axis.kept) for axis in margins),
        tuple(slice(axis.before, axis.before + axis.kept) for axis in margins),
    )


@op.reference
def reference(problem: ops.Problem, inputs: ops.Arrays) -> ops.Arrays:
    (taken, placed), data, shape = _windows(problem), inputs["data"], shapes(problem)["output"].shape
    mode: Any = _mode(problem)
    if mode == "constant" or not shape or 0 in shape:
        output = np.full(shape, inputs["constant_value"].reshape(()) if "constant_value" in inputs else 0, data.dtype)
        if data[taken].size:
            output[placed] = data[taken]
        return {"output": output}
    output = data[taken]
    for number, axis in enumerate(_margins(problem)):
        if axis.kept < axis.length:
            widths = axis.before, axis.length - axis.kept - axis.before
            output = output.take(np.pad(np.arange(axis.kept), widths, mode), number)
    return {"output": output}


@op.traffic
def traffic(problem: ops.Problem) -> tuple[int, int]:
    kept = math.prod(axis.kept for axis in _margins(problem))
    return kept * problem["data"].itemsize, shapes(problem)["output"].nbytes


@op.variant
def general(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    return plan_pad(problem, _margins(problem), _mode(problem), gpu, tunables)


@op.peer("torch")
def in_torch(torch: Any, problem: ops.Problem) -> Callable[..., Any]:
    (taken, placed), margins, mode = _windows(problem), _margins(problem), _TORCH_MODES[_mode(problem)]
    shape = shapes(problem)["output"].shape

    def filled(data: Any, value: Any = None) -> Any:
        """As torch's own pad does it, which cannot take its value from a tensor."""
        output = data.new_zeros(shape) if value is None else value.reshape(()).expand(shape).clone()
        output[placed] = data[taken]
        return output

    if mode == "constant":
        return filled
    # PyTorch pads up to three last axes, after one or two others.
    first = min([2, len(shape) - 1, *(n for n, axis in enumerate(margins) if axis.kept < axis.length)])
    ops.require(first >= 1 and len(shape) - first <= 3, "PyTorch cannot pad these axes in this mode")
    pads = [each for axis in margins[first:][::-1] for each in (axis.before, axis.length - axis.kept - axis.before)]
    ops.require(all(axis.length - axis.kept < axis.kept for axis in margins), "PyTorch takes no such long margins")
    return lambda data, value=None: torch.nn.functional.pad(data[taken], pads, mode)
