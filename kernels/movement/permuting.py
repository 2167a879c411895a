"""Transpose, SpaceToDepth and DepthToSpace. Each reshapes its input, permutes the axes, and reshapes again."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from farm import ops

from .._lib.builtin.layout import Axis, strides_of
from .blocks import plan_blocks
from .copying import View, plan_copy, view_of
from .moving import TUNABLES, moving
from .tiles import plan_tiles

# A TILE_ELEMENTS other than 0 also makes `tiles` take what it would leave to `general`.
_TUNABLES = TUNABLES | {"TILE_ELEMENTS": [0, 1024, 2048, 4096, 8192]}
_BLOCK_TUNABLES = {"WORKGROUP_SIZE": [0, 64, 128, 256], "STORE_LANES": [0, 1, 2, 4], "THREADS_ALONG": [0, 8, 32]}
_BLOCK_ATTRS = {"blocksize": None, "mode": "DCR"}


class Permutation(NamedTuple):
    before: Sequence[int]
    order: Sequence[int]
    after: Sequence[int]


def permuting(
    name: str,
    source: str,
    sink: str,
    permutation: Callable[[ops.Problem], Permutation],
    attrs: Mapping[str, Any],
    tunables: Mapping[str, Sequence[int]] = _TUNABLES,
    preferred: Sequence[Callable[[ops.Problem, ops.Capabilities, ops.Tunables], ops.Plan]] = (),
) -> None:
    """`preferred` are variants to try before the shared ones."""
    op = moving(name, [source], sink, tunables, attrs=attrs)
    op.shapes(lambda problem: {sink: ops.Tensor(problem[source].dtype, tuple(permutation(problem).after))})
    op.reference(lambda problem, inputs: {sink: with_arrays(None, problem)(inputs[source])})

    def view(problem: ops.Problem) -> View:
        before, order, _ = permutation(problem)
        return view_of(problem, source, sink, (Axis(before[axis], strides_of(before)[axis]) for axis in order))

    def tiles(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
        return plan_tiles(view(problem), gpu, tunables)

    def general(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
        return plan_copy(view(problem), gpu, tunables)

    for variant in (*preferred, tiles, general):
        op.variant(variant)

    @op.peer("cupy")
    def with_arrays(library: Any, problem: ops.Problem) -> Callable[..., Any]:
        before, order, after = permutation(problem)
        return lambda x: x.reshape(before).transpose(order).copy().reshape(after)

    @op.peer("torch")
    def in_torch(torch: Any, problem: ops.Problem) -> Callable[..., Any]:
        before, order, after = permutation(problem)
        return lambda x: x.reshape(before).permute(order).clone(memory_format=torch.contiguous_format).reshape(after)


def _transposed(problem: ops.Problem) -> Permutation:
    shape, order = problem["x"].shape, problem.axes("perm", "x")
    if order is None:
        order = list(reversed(range(len(shape))))
    if len(order) != len(shape):
        raise ops.Invalid(problem.place("perm"), f"has {len(order)} values, but x has rank {len(shape)}")
    return Permutation(shape, order, [shape[axis] for axis in order])


def _image(problem: ops.Problem) -> tuple[tuple[int, ...], int, bool]:
    """The input's shape, the side of a block, and whether each channel's planes stay together."""
    shape, block, mode = problem["input"].shape, problem.integer("blocksize"), problem.attrs["mode"]
    if len(shape) != 4:
        raise ops.Invalid("inputs.input.shape", f"must have rank 4 (N, C, H, W), not {len(shape)}")
    if block < 1:
        raise ops.Invalid(problem.place("blocksize"), f"must be at least 1, not {block}")
    if mode not in ("DCR", "CRD"):
        raise ops.Invalid(problem.place("mode"), f"must be DCR or CRD, not {mode!r}")
    return shape, block, mode == "CRD"


def _space_to_depth(problem: ops.Problem) -> Permutation:
    (images, channels, height, width), block, by_channel = _image(problem)
    if height % block or width % block:
        raise ops.Invalid(problem.place("blocksize"), f"{block} does not divide height {height} and width {width}")
    rows, columns = height // block, width // block
    order = (0, 1, 3, 5, 2, 4) if by_channel else (0, 3, 5, 1, 2, 4)
    after = (images, channels * block * block, rows, columns)
    return Permutation((images, channels, rows, block, columns, block), order, after)


def _depth_to_space(problem: ops.Problem) -> Permutation:
    (images, planes, rows, columns), block, by_channel = _image(problem)
    channels, rest = divmod(planes, block * block)
    if rest:
        raise ops.Invalid(problem.place("blocksize"), f"the square of {block} does not divide {planes} channels")
    after = (images, channels, rows * block, columns * block)
    if by_channel:
        return Permutation((images, channels, block, block, rows, columns), (0, 1, 4, 2, 5, 3), after)
    return Permutation((images, block, block, channels, rows, columns), (0, 3, 4, 1, 5, 2), after)


def transpose(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    (images, channels, *_), block, by_channel = _image(problem)
    # Planes that stay together are as good as an image of their own.
    return plan_blocks(problem["input"], block, images * channels if by_channel else images, tunables)


permuting("Transpose", "x", "y", _transposed, {"perm": None})
permuting("DepthToSpace", "input", "output", _depth_to_space, _BLOCK_ATTRS)
permuting("SpaceToDepth", "input", "output", _space_to_depth, _BLOCK_ATTRS, _TUNABLES | _BLOCK_TUNABLES, [transpose])
