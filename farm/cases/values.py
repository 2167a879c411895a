"""Checks that the values which a case gives fit their tensors."""

from collections.abc import Iterator

from farm.cases.flaws import Flaw
from farm.model.case import Case, Number, TensorSpec

_INTEGER_RANGES = {
    "bool": (0, 1),
    "int32": (-(2**31), 2**31 - 1),
    "uint32": (0, 2**32 - 1),
    "int64": (-(2**63), 2**63 - 1),
}
# The smallest magnitudes that round to infinity.
_FLOAT_OVERFLOWS = {"float16": 65520, "float32": 2**128 - 2**103}


def check_values(case: Case) -> Iterator[Flaw]:
    for group, tensors in (("inputs", case.inputs), ("outputs", case.outputs)):
        for name, spec in tensors.items():
            yield from _check_tensor(f"{group}.{name}", spec)


def _check_tensor(field: str, spec: TensorSpec) -> Iterator[Flaw]:
    if spec.data is not None:
        if len(spec.data) != spec.tensor.size:
            yield Flaw(f"{field}.data", f"has {len(spec.data)} values; {list(spec.shape)} needs {spec.tensor.size}")
        if spec.dist not in (None, "empty"):
            yield Flaw(f"{field}.dist", "is ignored, because the tensor has `data`", warning=True)
        misfit = next((n for n, value in enumerate(spec.data) if not _fits(value, spec.dtype)), None)
        if misfit is not None:
            yield Flaw(f"{field}.data[{misfit}]", f"{spec.dtype} cannot hold {spec.data[misfit]}")
    elif spec.dist == "constant" and spec.value is None:
        yield Flaw(f"{field}.value", "is missing; a constant tensor needs one")
    if spec.value is not None and spec.dist != "constant":
        yield Flaw(f"{field}.value", 'needs "dist": "constant" beside it')
    elif spec.value is not None and not _fits(spec.value, spec.dtype):
        yield Flaw(f"{field}.value", f"{spec.dtype} cannot hold {spec.value}")
    if spec.scale is not None and not 0 <= spec.scale < _FLOAT_OVERFLOWS.get(spec.dtype, 2**63):
        yield Flaw(f"{field}.scale", f"should be at least 0 and within {spec.dtype}'s range, not {spec.scale:g}")


def _fits(value: Number, dtype: str) -> bool:
    if dtype in _FLOAT_OVERFLOWS:
        return isinstance(value, str) or abs(value) < _FLOAT_OVERFLOWS[dtype]
    lowest, highest = _INTEGER_RANGES[dtype]
    return not isinstance(value, str) and lowest <= value <= highest and value == int(value)
