"""Softmax along one axis."""

import math
from collections.abc import Iterator

import numpy as np

from farm import ops

from .._lib.builtin.accuracy import DIVISION, EXP, SUM, stored
from .._lib.builtin.layout import around
from .._lib.builtin.validation import FLOATS, typed
from .lines import TUNABLES, Lines, add_variants
from .revealing import MAX_PROBED, add_peaks

# An even share among so many is still well above the smallest normal float16.
_MOST_SHARING = 1024

op = ops.Operator(
    "Softmax",
    inputs=["x"],
    outputs=["y"],
    attrs={"axis": -1},
    tunables={**TUNABLES, "COLUMN_THREADS": [0, 4, 8, 16, 32]},
)


def _sides(problem: ops.Problem) -> tuple[int, int, int]:
    return around(typed(problem, "x", FLOATS).shape, problem.axis("axis", "x"))


def _lines(problem: ops.Problem) -> Lines:
    _, length, inner = _sides(problem)
    return Lines(length, inner, {"y": problem["x"]}, {"rule": "softmax.wgsl"})


op.shapes(lambda problem: _lines(problem).outputs)
op.peer("torch")(lambda torch, problem: lambda x: torch.softmax(x, problem.axis("axis", "x")))
add_variants(op, _lines)


@op.reference
def _shares(problem: ops.Problem, inputs: ops.Arrays) -> ops.Arrays:
    y, axis = inputs["x"].astype(np.float64), problem.axis("axis", "x")
    y -= y.max(axis, keepdims=True, initial=-np.inf)
    np.exp(y, out=y)
    y /= y.sum(axis, keepdims=True)
    return {"y": y}


@op.tolerance
def _of_two_exponentials(problem: ops.Problem, inputs: ops.Arrays) -> ops.Tolerance:
    """The error of exp grows by 3 ULP, with the subtraction's, for each unit that x lies under the greatest.

    A result that is not flushed lies at most 88 under it, and the sum's terms on average at most log(length).
    """
    x = inputs["x"]
    # A float16 result's own rounding dwarfs this error, so it is not worth a search.
    reach = 88.0 if x.dtype == np.float16 or not x.size else float(np.fmin(88.0, float(x.max()) - float(x.min())))
    of_sum = 2 * EXP + 3 * min(reach, math.log(max(1, _sides(problem)[1]))) + SUM
    return stored(x.dtype.name, EXP + 3 * reach + of_sum + DIVISION + 1)


@op.plant
def _some_results_that_float16_holds(problem: ops.Problem, inputs: ops.Arrays, rng: np.random.Generator) -> None:
    """Or a timed launch could write zeros and pass."""
    x, sides = inputs["x"], _sides(problem)
    if x.flags.writeable and x.dtype == np.float16 and sides[1] > _MOST_SHARING:
        add_peaks(x.reshape(sides), math.log(sides[1]), rng)


@op.probes
def _peaks_and_masks(problem: ops.Problem, inputs: ops.Arrays, rng: np.random.Generator) -> Iterator[ops.Probe]:
    outer, length, inner = sides = _sides(problem)
    x = inputs["x"].reshape(sides).copy()
    add_peaks(x, math.log(length), rng)
    yield ops.Probe("a few dominant entries", {"x": x})
    if x.size <= MAX_PROBED:
        far = rng.uniform(-4, 4, sides) + rng.choice([-1000, 1000], (outer, 1, inner))
        # A mask's leading stretch may cover whole parts of a line.
        masked = np.arange(length)[:, None] < rng.integers(length, size=(outer, 1, inner))
        masked |= rng.random(sides) > min(0.75, _MOST_SHARING / length)
        masked[:, -1] = False
        yield ops.Probe("masks and large magnitudes", {"x": np.where(masked, -np.inf, far)})
