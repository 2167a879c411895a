"""Element types, and a tensor's type and shape."""

import math
from dataclasses import dataclass
from typing import Literal

DType = Literal["float32", "float16", "int32", "uint32", "int64", "bool"]

# WGSL cannot store a bool, so each takes one uint32. int64 is for inputs that are read while planning.
ITEM_BYTES: dict[str, int] = {"float32": 4, "float16": 2, "int32": 4, "uint32": 4, "int64": 8, "bool": 4}
_WGSL = {"float32": "f32", "float16": "f16", "int32": "i32", "uint32": "u32", "bool": "u32"}


@dataclass(frozen=True)
class Tensor:
    """A dense row-major tensor, without its values."""

    dtype: DType
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return ITEM_BYTES[self.dtype]

    @property
    def wgsl(self) -> str:
        """The WGSL type of one stored element."""
        return _WGSL[self.dtype]

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize
