"""The API that operator authors import."""

from farm.model.adapter import Capabilities
from farm.model.tensor import Tensor
from farm.ops.operator import Array, Arrays, Invalid, Operator, Probe, Problem, Tolerance, Tunables
from farm.ops.plan import Binding, Dispatch, Plan, Unsupported, ceil_div, dispatch, launch, read, require, write

__all__ = [
    "Array",
    "Arrays",
    "Binding",
    "Capabilities",
    "Dispatch",
    "Invalid",
    "Operator",
    "Plan",
    "Probe",
    "Problem",
    "Tensor",
    "Tolerance",
    "Tunables",
    "Unsupported",
    "ceil_div",
    "dispatch",
    "launch",
    "read",
    "require",
    "write",
]
