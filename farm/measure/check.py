"""One set of inputs, with its expected outputs."""

from dataclasses import dataclass, field

from farm.measure.bounds import element_bounds
from farm.ops.operator import Array, Arrays, Tolerance


@dataclass(frozen=True)
class Check:
    name: str
    inputs: Arrays
    expected: Arrays
    # None demands the same bits.
    tolerance: Tolerance | None
    # For whoever fails it, where the kernel need not be what is at fault.
    advice: str = ""
    # Outputs that have passed. One with the same bits needs no second look.
    passed: dict[str, Array] = field(default_factory=dict)
    _bounds: dict[str, tuple[Array, Array]] = field(default_factory=dict)

    def bounds(self, output: str, dtype: str) -> tuple[Array, Array]:
        if output not in self._bounds:
            self._bounds[output] = element_bounds(self.expected[output], self.tolerance, dtype)
        return self._bounds[output]
