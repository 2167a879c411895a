"""Chooses how blocks.wgsl divides its work."""

from farm import ops

from .._lib.builtin.sizing import power_of_two_above
from .runs import move_runs, widest

# By the lanes of a store.
_MOST_LOADS = {1: 4, 2: 3, 4: 1}
# In threads.
_FILLS_A_GPU = 1 << 17
_WIDEST_BLOCK = 7


def plan_blocks(tensor: ops.Tensor, block: int, stacks: int, tunables: ops.Tunables) -> ops.Plan:
    """`stacks` is the number of groups of `block * block` planes in the output."""
    width = tensor.shape[-1]
    ops.require(tensor.itemsize <= 4, "an element is wider than a word")
    ops.require(block <= _WIDEST_BLOCK or width == block, "the rows of such wide blocks lie too far apart")
    planes = block * block
    positions = tensor.size // (stacks * planes)
    # Where a block is as wide as the image, its rows follow one another in memory.
    load = widest(planes if width == block else block)
    # Large blocks put a thread's loads far apart, so there it takes fewer of them.
    large = planes >= 64
    store = widest(positions, limit=tunables["STORE_LANES"] or (2 if large else 4))
    # Narrow stores leave a thread too little to do, so it takes more planes, if there are threads to spare.
    most_loads = _MOST_LOADS[store] if not large and tensor.size // (load * store) >= _FILLS_A_GPU // 2 else 1
    loads = max(count for count in range(1, most_loads + 1) if planes // load % count == 0)
    shares = planes // (load * loads)
    columns = stacks * positions // store
    along = min(tunables["THREADS_ALONG"] or (4 if large else 32 // store), power_of_two_above(columns))
    threads = tunables["WORKGROUP_SIZE"] or (256 if columns * shares >= _FILLS_A_GPU and not large else 128)
    return move_runs(
        "blocks.wgsl",
        "input",
        "output",
        tensor.itemsize,
        load,
        store,
        groups=ops.ceil_div(ops.ceil_div(columns, along) * along * shares, threads),
        threads=threads,
        BLOCK=block,
        WIDTH=width,
        BLOCKS_PER_ROW=width // block,
        LOADS=loads,
        SHARES=shares,
        ALONG=along,
        COLUMNS=columns,
        PLANE_COLUMNS=positions // store,
    )
