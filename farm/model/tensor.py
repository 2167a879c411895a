"""Element types, and a tensor's type and shape."""

import math
from dataclasses import dataclass
from typing import Literal

DType = Literal["float32", "float16", "int32", "uint32", "int64", "bool", "int8", "uint8", "int16"]

# WGSL has no storage type for these, so each element takes 32 bits unless its operator packs the tensor.
PACKED_BYTES: dict[str, int] = {"int8": 1, "uint8": 1, "int16": 2}
_WIDENED: dict[str, DType] = {"bool": "uint32", "int8": "int32", "uint8": "uint32", "int16": "int32"}
# Nor has it an int64, which is two u32 words with the low one first.
ITEM_BYTES: dict[str, int] = {"float32": 4, "float16": 2, "int32": 4, "uint32": 4, "int64": 8} | dict.fromkeys(
    _WIDENED, 4
)
_WGSL = {"float32": "f32", "float16": "f16", "int32": "i32", "uint32": "u32", "int64": "u32"}


@dataclass(frozen=True)
class Tensor:
    """A dense row-major tensor, without its values."""

    dtype: DType
    shape: tuple[int, ...]
    # Several narrow integers share each u32, with the first in the lowest bits.
    packed: bool = False

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def stored(self) -> DType:
        """The type of an element in a GPU buffer."""
        return self.dtype if self.packed else _WIDENED.get(self.dtype, self.dtype)

    @property
    def itemsize(self) -> int:
        return PACKED_BYTES.get(self.stored) or ITEM_BYTES[self.dtype]

    @property
    def wgsl(self) -> str:
        """The WGSL type of one stored element, or of the word that holds packed ones."""
        return "u32" if self.stored in PACKED_BYTES else _WGSL[self.stored]

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize
