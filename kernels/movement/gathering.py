"""ONNX Gather. An index out of range, which ONNX does not define, gives zeros."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from farm import ops

from .._lib.builtin.layout import around
from .._lib.builtin.probes import random_bits
from .._lib.builtin.tensors import reads
from .._lib.builtin.validation import typed
from .moving import moving, resized, write_vectors
from .units import unit_for

gather = moving("Gather", ["data", "indices"], "output", attrs={"axis": 0})
# Telling rows apart does not depend on how many there are, and tables are large.
_MAX_PROBED = 1 << 22


def _stacks(problem: ops.Problem) -> tuple[int, int, int]:
    return around(problem["data"].shape, problem.axis("axis", "data"))


@gather.shapes
def shapes(problem: ops.Problem) -> dict[str, ops.Tensor]:
    indices = typed(problem, "indices", ("int32", "int64", "uint32"))
    return {"output": resized(problem["data"], problem.axis("axis", "data"), *indices.shape)}


@gather.reference
def reference(problem: ops.Problem, inputs: ops.Arrays) -> ops.Arrays:
    stacks, length, width = _stacks(problem)
    data, indices = inputs["data"].reshape(stacks, length, width), inputs["indices"].astype(np.int64).reshape(-1)
    valid = (indices >= -length) & (indices < length)
    output = data.take(np.where(valid, indices, 0), 1) if length else np.zeros((stacks, valid.size, width), data.dtype)
    output[:, ~valid] = 0
    return {"output": output.reshape(shapes(problem)["output"].shape)}


@gather.ranges
def ranges(problem: ops.Problem) -> dict[str, tuple[int, int]]:
    length = _stacks(problem)[1]
    return {"indices": (-length, max(length - 1, 0))}


@gather.traffic
def traffic(problem: ops.Problem) -> tuple[int, int]:
    """A row that is named twice need be read only once, so this counts the rows that random indices name on average."""
    (stacks, length, width), indices = _stacks(problem), problem["indices"]
    distinct = round(length * (1 - (1 - 1 / length) ** indices.size)) if length else 0
    row_bytes = stacks * width * problem["data"].itemsize
    return distinct * row_bytes + indices.nbytes, indices.size * row_bytes


@gather.probes
def probes(problem: ops.Problem, inputs: ops.Arrays, rng: np.random.Generator) -> Iterator[ops.Probe]:
    data, indices, length = inputs["data"], inputs["indices"], _stacks(problem)[1]
    if data.size <= _MAX_PROBED:
        yield from random_bits({"data": data}, rng)
        ends = np.array([0, -1, length - 1, length, -length, -length - 1, 1 << 31, 1 << 32]).astype(indices.dtype)
        yield ops.Probe("indices at and past the ends", {"indices": np.resize(rng.permutation(ends), indices.shape)})


@gather.variant
def general(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    data, indices, (stacks, length, width) = problem["data"], problem["indices"], _stacks(problem)
    unit = unit_for(data, [width])
    sources = {
        "data": reads("data", unit.flat(data.size), aligned=unit.count(width) % 4 == 0, bits=True),
        "indices": reads("indices", indices, aligned=False, bits=True),
    }
    step = write_vectors(
        "gather.wgsl",
        sources,
        "output",
        unit.flat(stacks * indices.size * width),
        gpu,
        tunables,
        WIDTH=unit.count(width),
        LENGTH=length,
        COUNT=indices.size,
        INDEX_WORDS=indices.itemsize // 4,
        SIGNED=indices.dtype != "uint32",
    )
    return ops.Plan([step])


@gather.peer("torch")
def in_torch(torch: Any, problem: ops.Problem) -> Callable[..., Any]:
    before = (slice(None),) * problem.axis("axis", "data")
    shape = shapes(problem)["output"].shape
    # Unlike index_select, indexing takes negative indices.
    return lambda data, indices: data[(*before, indices.reshape(-1))].reshape(shape)
