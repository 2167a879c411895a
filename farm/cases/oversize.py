"""Quick looks at a file for what is past a limit, so that a large file is refused without being checked in full."""

import math
from collections.abc import Container, Mapping
from typing import Any

from farm.cases.document import Unreadable
from farm.model.case import TunableSpace
from farm.model.limits import MAX_FORMULA_LENGTH, MAX_MATRIX_JOBS, MAX_RANK, MAX_TENSOR_BYTES
from farm.model.tensor import ITEM_BYTES

# Up to this many cases, checking them all takes no time to speak of.
_FEW_CASES = 300
_MAX_ELEMENTS = MAX_TENSOR_BYTES // min(ITEM_BYTES.values())
_LARGE_MATRIX = f"cases times tunableSpace is past the limit of {MAX_MATRIX_JOBS:,} jobs"


def configurations(space: Mapping[str, Any]) -> int:
    """How many configurations a case has, or some number past the matrix limit."""
    counts = [len(values) for values in space.values() if isinstance(values, list) and len(values) > 1]
    return math.prod(counts[: MAX_MATRIX_JOBS.bit_length()])


def refuse_too_many_cases(text: str) -> None:
    if text.count('"outputs"') > MAX_MATRIX_JOBS:
        raise Unreadable(_LARGE_MATRIX)


def refuse_large_matrix(space: TunableSpace, entries: list[Any], tunables: Container[str] | None) -> None:
    """Only the operator's `tunables` count for each case, if it is known."""

    def tried(values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: each for name, each in values.items() if tunables is None or name in tunables}

    if configurations(space) > MAX_MATRIX_JOBS:
        raise Unreadable(_LARGE_MATRIX)
    jobs, shared = 0, tried(space)
    for entry in entries:
        own = dict.fromkeys(_member(entry, "tunables", dict)) | _member(entry, "tunableSpace", dict)
        jobs += configurations(shared | tried(own))
        if jobs > MAX_MATRIX_JOBS:
            raise Unreadable(_LARGE_MATRIX)


def first_oversize_case(entries: list[Any]) -> int | None:
    """The place of a case whose tensor or formula is surely past its limit, if there are many cases."""
    if len(entries) <= _FEW_CASES:
        return None
    return next((index for index, entry in enumerate(entries) if _is_oversize(entry)), None)


def _is_oversize(entry: Any) -> bool:
    tensors = (tensor for group in ("inputs", "outputs") for tensor in _member(entry, group, dict).values())
    shapes = (_member(tensor, "shape", list)[:MAX_RANK] for tensor in tensors)
    if any(math.prod(n for n in shape if isinstance(n, int) and n) > _MAX_ELEMENTS for shape in shapes):
        return True
    metrics = _member(_member(entry, "bench", dict), "metrics", list)
    return any(len(_member(metric, "value", str)) > MAX_FORMULA_LENGTH for metric in metrics)


def _member(holder: Any, name: str, kind: type) -> Any:
    """A member of data that is not validated yet; empty unless it is there and of this kind."""
    value = holder.get(name) if isinstance(holder, dict) else None
    return value if isinstance(value, kind) else kind()
