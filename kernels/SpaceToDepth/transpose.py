"""Chooses how transpose.wgsl divides its work."""

from farm import ops

from .._lib.layout import is_half, power_of_two_above, vector, widest


def plan_transpose(tensor: ops.Tensor, block: int, stacks: int, tunables: ops.Tunables) -> ops.Plan:
    """`stacks` is the number of groups of `block * block` planes in the output."""
    width = tensor.shape[-1]
    planes = block * block
    positions = tensor.size // (stacks * planes)
    # Where a block is as wide as the image, its rows follow one another in memory.
    load = widest(planes if width == block else block)
    store = widest(positions, limit=tunables["STORE_LANES"] or 4)
    loads = tunables.get("LOADS") or 1
    ops.require(planes // load % loads == 0, "x")
    shares = planes // (load * loads)
    columns = stacks * positions // store
    along = min(tunables["THREADS_ALONG"] or 32, power_of_two_above(columns))
    threads = tunables["WORKGROUP_SIZE"]
    scalar = "f16" if is_half(tensor) else "u32"
    step = ops.dispatch(
        "transpose.wgsl",
        [
            ops.read("input", vector(scalar, load), name="source"),
            ops.write("output", vector(scalar, store), name="sink"),
        ],
        groups=ops.ceil_div(ops.ceil_div(columns, along) * along * shares, threads),
        threads=threads,
        scalar=scalar,
        BLOCK=block,
        WIDTH=width,
        BLOCKS_PER_ROW=width // block,
        LOAD=load,
        LOADS=loads,
        STORE=store,
        SHARES=shares,
        ALONG=along,
        COLUMNS=columns,
        PLANE_COLUMNS=positions // store,
    )
    return ops.Plan([step])
