"""Checks of a case's dtypes and attributes that several families share. Each raises Invalid."""

from collections.abc import Sequence

import numpy as np

from farm import ops

FLOATS = ("float32", "float16")
WORDS = (*FLOATS, "int32", "uint32")
NUMBERS = (*WORDS, "int8", "uint8", "int16")
ANY = (*NUMBERS, "bool")

_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


def typed(problem: ops.Problem, name: str, dtypes: Sequence[str]) -> ops.Tensor:
    """An input, if it has one of these types."""
    if (tensor := problem[name]).dtype not in dtypes:
        raise ops.Invalid(f"inputs.{name}.dtype", f"must be one of {', '.join(dtypes)}, not {tensor.dtype}")
    return tensor


def require_one_dtype(problem: ops.Problem, names: Sequence[str]) -> None:
    first, *others = names
    dtype = problem[first].dtype
    for name in others:
        if problem[name].dtype != dtype:
            raise ops.Invalid(f"inputs.{name}.dtype", f"is {problem[name].dtype}, but {first} is {dtype}")


def real(problem: ops.Problem, attr: str) -> float:
    """An attribute, as the float32 that ONNX stores."""
    value = problem.attrs[attr]
    if not isinstance(value, int | float) or not abs(value) <= _LARGEST_FLOAT32:
        raise ops.Invalid(problem.place(attr), f"must be a number that float32 holds, not {value!r}")
    return float(np.float32(value))
