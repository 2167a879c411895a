"""MatMulNBits' weights, as the right operand of a product."""

from dataclasses import dataclass

from farm import ops

from .._lib.builtin.sizing import power_of_two_below
from .._lib.builtin.tensors import reads
from .product import Dense, Reading


@dataclass(frozen=True)
class Codes:
    problem: ops.Problem
    bits: int
    block: int
    blocks: int
    by_depth = only_along = True

    def run_near(self, terms: int) -> int:
        """A run is one to four whole words of one block."""
        return min(max(power_of_two_below(terms), 8, 32 // self.bits), self.block, 128 // self.bits)

    def reading(self, side: str, along: bool) -> Reading:
        return self._reading(aligned=False)

    def in_runs(self, run: int, left: Dense) -> list[Reading]:
        """Both operands, for runs.wgsl."""
        readings = [left.reading("left", True), self._reading(aligned=run * self.bits == 128)]
        if left.tensor.dtype == "float16" and left.depth.length % 8 == 0:
            readings.append(Reading({"eights": reads(left.buffer, _as_words(left.tensor), aligned=True)}, {}))
        return readings

    def _reading(self, aligned: bool) -> Reading:
        problem = self.problem
        tensors = {
            "codes": reads("bT", _as_words(problem["bT"]), aligned=aligned),
            "scales": reads("scalesT", problem["scalesT"], aligned=False),
        }
        zeros = problem.inputs.get("zeroPointsT")
        if zeros:
            tensors["zeros"] = reads("zeroPointsT", _as_words(zeros) if zeros.packed else zeros, aligned=False)
        sizes = {"BITS": self.bits, "BLOCK": self.block, "BLOCKS": max(1, self.blocks)}
        return Reading(tensors, {"right_shader": "codes.wgsl", "PACKED_ZEROS": bool(zeros and zeros.packed), **sizes})


def _as_words(packed: ops.Tensor) -> ops.Tensor:
    return ops.Tensor("uint32", (ops.ceil_div(packed.nbytes, 4),))
