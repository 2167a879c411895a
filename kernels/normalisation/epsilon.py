"""The attribute that keeps a variance from zero."""

import math

import numpy as np

from farm import ops

DEFAULT_EPSILON = 1e-5


def epsilon_of(problem: ops.Problem) -> float:
    """As the float32 that ONNX stores."""
    value = problem.attrs["epsilon"]
    if not isinstance(value, int | float) or not math.isfinite(value):
        raise ops.Invalid(problem.place("epsilon"), f"must be a finite number, not {value!r}")
    return float(np.float32(value))
