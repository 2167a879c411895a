"""How the elements of a set combine: what extremes.wgsl, sums.wgsl and states.wgsl need to know."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from farm import ops

from .._lib.builtin.validation import FLOATS


@dataclass(frozen=True)
class Rule:
    constants: Mapping[str, Any]
    # One of the terms that are kept between passes.
    term: ops.Tensor
    # Elements come and go as their bits.
    bits: bool = False

    @property
    def planes(self) -> int:
        return 2 if self.constants["RANKED"] else 1


def summing(x: ops.Tensor, *, mean: bool = False) -> Rule:
    kept = ops.Tensor("float32" if x.dtype in FLOATS else x.dtype, ())
    return Rule({"rule": "sums.wgsl", "scalar": kept.wgsl, "MEAN": mean, "RANKED": False}, kept)


def extreme(x: ops.Tensor, *, greatest: bool, ranked: bool = False, last: bool = False) -> Rule:
    loser = np.array(of_nothing(x.dtype, greatest), x.dtype)
    constants = {
        "rule": "extremes.wgsl",
        "GREATEST": greatest,
        "RANKED": ranked,
        "LAST": last,
        "FLOAT": x.dtype in FLOATS,
        "HALF": x.dtype == "float16",
        "SIGNED": x.dtype.startswith("int"),
        "OF_NOTHING": int(loser.view(f"u{loser.itemsize}") if x.dtype in FLOATS else loser) % (1 << 32),
    }
    return Rule(constants, ops.Tensor("uint32", ()), bits=True)


def of_nothing(dtype: str, greatest: bool) -> float:
    """The extreme of an empty set."""
    if dtype in FLOATS:
        return -np.inf if greatest else np.inf
    low, high = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return low if greatest else high
