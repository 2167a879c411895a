"""Checks that the values which a case gives fit their tensors."""

from collections.abc import Iterator, Sequence

from farm.cases.flaws import Flaw
from farm.model.case import Case, Number, Pattern, TensorSpec

_INTEGER_RANGES = {
    "bool": (0, 1),
    **{f"int{bits}": (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (0, 2**bits - 1) for bits in (8, 32)},
}
# The smallest magnitudes that round to infinity.
_FLOAT_OVERFLOWS = {"float16": 65520, "float32": 2**128 - 2**103}
# For each rule: the parameters that it needs, and those that it may have.
_PATTERNS: dict[str, tuple[set[str], set[str]]] = {
    "values": ({"values"}, set()),
    "constant": ({"value"}, set()),
    "cycle": ({"values"}, set()),
    "linspace": ({"start", "end"}, set()),
    "negativeInfinity": (set(), set()),
    "rotaryCos": ({"thetaStep"}, {"thetaStart"}),
    "rotarySin": ({"thetaStep"}, {"thetaStart"}),
    "fillFloat32": (set(), {"sinStep", "cosStep", "scale", "offset"}),
}
_DISTS: dict[str, tuple[set[str], set[str]]] = {
    "normal": (set(), {"offset"}),
    "uniform": (set(), {"offset", "signed", "min", "max"}),
    "randint": ({"max"}, {"min"}),
    "linearmod": ({"mod"}, {"step", "offset"}),
    "constant": ({"value"}, set()),
}
_DIST_PARAMETERS = ("offset", "signed", "min", "max", "step", "mod", "value")
# Past this, an angle has lost every digit.
_LARGEST_STEP = 1e12


def check_values(case: Case) -> Iterator[Flaw]:
    for group, tensors in (("inputs", case.inputs), ("outputs", case.outputs)):
        for name, spec in tensors.items():
            yield from _check_tensor(f"{group}.{name}", spec)


def misfits_of(case: Case) -> set[str]:
    """The inputs whose values cannot be made."""
    return {name for name, spec in case.inputs.items() if not all(flaw.warning for flaw in _check_tensor("", spec))}


def _check_tensor(field: str, spec: TensorSpec) -> Iterator[Flaw]:
    if isinstance(spec.data, Pattern):
        yield from _check_pattern(f"{field}.data", spec.data, spec)
    elif spec.data is not None:
        yield from _check_list(f"{field}.data", spec.data, spec, whole=True)
    if spec.data is not None and spec.dist not in (None, "empty"):
        yield Flaw(f"{field}.dist", "is ignored, because the tensor has `data`", warning=True)
    else:
        yield from _check_dist(field, spec)
    if spec.scale is not None and not 0 <= spec.scale < _FLOAT_OVERFLOWS.get(spec.dtype, 2**63):
        yield Flaw(f"{field}.scale", f"should be at least 0 and within {spec.dtype}'s range, not {spec.scale:g}")


def _check_dist(field: str, spec: TensorSpec) -> Iterator[Flaw]:
    dist = "data" if spec.data is not None else spec.dist or "uniform"
    needed, optional = _DISTS.get(dist, (set(), set()))
    given = {name for name in _DIST_PARAMETERS if getattr(spec, name) is not None}
    for name in sorted(needed - given):
        yield Flaw(f"{field}.{name}", f"is missing; a {dist} tensor needs one")
    # Dropping one would change the values.
    for name in sorted(given - needed - optional):
        cause = 'needs "dist": "constant" beside it' if name == "value" else f"has no meaning in a {dist} tensor"
        yield Flaw(f"{field}.{name}", cause)
    if given & {"min", "max"} and dist in ("uniform", "randint"):
        yield from _check_bounds(field, spec)
    offset = None if spec.mod else spec.offset and round(spec.offset)
    extremes = {"value": spec.value, "offset": offset, "mod": spec.mod and spec.mod - 1}
    for name, value in extremes.items():
        if value is not None and not _fits(value, spec.dtype):
            yield Flaw(f"{field}.{name}", f"{spec.dtype} cannot hold {value}")
    if dist == "uniformbits" and spec.dtype not in _INTEGER_RANGES:
        yield Flaw(f"{field}.dist", f"uniformBits makes integers, not {spec.dtype}")
    if dist == "q4pair" and not _fits(255, spec.dtype):
        yield Flaw(f"{field}.dtype", "cannot hold the bytes of q4pair; use uint8")


def _check_bounds(field: str, spec: TensorSpec) -> Iterator[Flaw]:
    low, high = spec.min or 0, spec.max
    whole = spec.dist == "randint" or spec.dtype in _INTEGER_RANGES
    if high is None:
        yield Flaw(f"{field}.max", "is missing; `min` needs it")
    elif high < low:
        yield Flaw(f"{field}.max", f"is less than min, {low}")
    elif whole and (low % 1 or high % 1 or max(-low, high) > 2**63 - 1):
        yield Flaw(f"{field}.{'min' if low % 1 else 'max'}", "should be a whole number within int64's range")
    elif not (_fits(low, spec.dtype) and _fits(max(low, high - whole), spec.dtype)):
        yield Flaw(field, f"{spec.dtype} cannot hold every value from {low} up to {high}")
    for name in ("scale", "offset", "signed"):
        if getattr(spec, name) is not None:
            yield Flaw(f"{field}.{name}", "is ignored, because the tensor has `min` and `max`", warning=True)


def _check_pattern(field: str, pattern: Pattern, spec: TensorSpec) -> Iterator[Flaw]:
    needed, optional = _PATTERNS[pattern.kind]
    given = {each.alias or name: getattr(pattern, name) for name, each in Pattern.model_fields.items()}
    given = {name: value for name, value in given.items() if value is not None and name != "kind"}
    for name in sorted(needed - given.keys()):
        yield Flaw(f"{field}.{name}", f"is missing; {pattern.kind} needs it")
    for name in sorted(given.keys() - needed - optional - {"nanStart", "nanCount"}):
        yield Flaw(f"{field}.{name}", f"has no meaning in {pattern.kind}")
    if pattern.values is not None:
        yield from _check_list(f"{field}.values", pattern.values, spec, whole=pattern.kind == "values")
    if pattern.value is not None and not _fits(pattern.value, spec.dtype):
        yield Flaw(f"{field}.value", f"{spec.dtype} cannot hold {pattern.value}")
    for name in given.keys() & {"thetaStart", "thetaStep", "sinStep", "cosStep"}:
        if abs(given[name]) > _LARGEST_STEP:
            yield Flaw(f"{field}.{name}", f"is past the limit of {_LARGEST_STEP:g}")
    if pattern.nan_count and spec.dtype not in _FLOAT_OVERFLOWS:
        yield Flaw(f"{field}.nanCount", f"{spec.dtype} cannot hold NaN")
    for extreme in _extremes(pattern):
        if not _fits(extreme if isinstance(extreme, str) else int(max(-1e39, min(extreme, 1e39))), spec.dtype):
            yield Flaw(field, f"{spec.dtype} cannot hold {extreme}")


def _extremes(pattern: Pattern) -> Sequence[Number]:
    match pattern.kind:
        case "linspace":
            return [pattern.start or 0, pattern.end or 0]
        case "negativeInfinity":
            return ["-Infinity"]
        case "rotaryCos" | "rotarySin":
            return [-1, 1]
        case "fillFloat32":
            reach = 1.5 * (1 if pattern.scale is None else pattern.scale)
            return [(pattern.offset or 0) + sign * reach for sign in (-1, 1)]
    return []


def _check_list(field: str, values: Sequence[Number], spec: TensorSpec, *, whole: bool) -> Iterator[Flaw]:
    size = spec.tensor.size
    if len(values) != size and (whole or not values):
        yield Flaw(field, f"has {len(values)} values; {list(spec.shape)} needs {size if whole else 'at least 1'}")
    misfit = next((n for n, value in enumerate(values) if not _fits(value, spec.dtype)), None)
    if misfit is not None:
        yield Flaw(f"{field}[{misfit}]", f"{spec.dtype} cannot hold {values[misfit]}")


def _fits(value: Number, dtype: str) -> bool:
    if dtype in _FLOAT_OVERFLOWS:
        return isinstance(value, str) or abs(value) < _FLOAT_OVERFLOWS[dtype]
    lowest, highest = _INTEGER_RANGES[dtype]
    return not isinstance(value, str) and lowest <= value <= highest and value == int(value)
