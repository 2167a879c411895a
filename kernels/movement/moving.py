"""What all of the family's operators share."""

from collections.abc import Mapping, Sequence
from typing import Any

from farm import ops

from .._lib.builtin.probes import random_bits
from .._lib.builtin.tensors import Access, dispatch, writes

# 0 leaves the choice to the planner.
TUNABLES = {"WORKGROUP_SIZE": [256, 128, 64], "VECTORS_PER_THREAD": [0, 1, 2, 4]}
# From this many elements on, there are threads to spare.
_LARGE = 1 << 20


def moving(
    name: str, inputs: Sequence[str], output: str, tunables: Mapping[str, Sequence[int]] = TUNABLES, **options: Any
) -> ops.Operator:
    op = ops.Operator(name, inputs=inputs, outputs=[output], tunables=tunables, **options)
    op.probes(lambda problem, inputs, rng: random_bits(inputs, rng))
    return op


def resized(tensor: ops.Tensor, axis: int, *lengths: int) -> ops.Tensor:
    """With these axes in the place of one."""
    return ops.Tensor(tensor.dtype, (*tensor.shape[:axis], *lengths, *tensor.shape[axis + 1 :]))


def write_vectors(
    shader: str,
    sources: Mapping[str, Access],
    output: str,
    tensor: ops.Tensor,
    gpu: ops.Capabilities,
    tunables: ops.Tunables,
    **constants: Any,
) -> ops.Dispatch:
    """A dispatch of a shader that includes write_vectors.wgsl."""
    threads = tunables["WORKGROUP_SIZE"] or 256
    # A GPU is busiest with sixteen bytes in flight for each thread.
    steps = tunables["VECTORS_PER_THREAD"] or (2 if tensor.itemsize == 2 and tensor.size >= _LARGE else 1)
    return dispatch(
        shader,
        gpu,
        {**sources, "sink": writes(output, tensor, aligned=True, bits=True)},
        groups=ops.ceil_div(tensor.size, 4 * threads * steps),
        threads=threads,
        STEPS=steps,
        LAST=(tensor.size - 1) // 4 * 4,
        **constants,
    )
