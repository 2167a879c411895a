"""Plans one row times many quantised weights, which is most of a decoder's work on a token."""

from farm import ops

from .._lib.builtin.sizing import power_of_two_below
from .codes import Codes
from .product import Product

# With fewer weights than this, threads that take many columns each are too few to fill a large GPU.
_MANY_CODES = 1 << 25


def plan_one_row(product: Product, codes: Codes, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
    ops.require(product.rows == 1, "there is more than one row")
    ops.require(gpu.subgroups and not gpu.software, "needs a GPU with subgroups")
    many = product.columns * product.depth >= _MANY_CODES
    ops.require(many or tunables["THREAD_COLUMNS"], "too few weights to fill a GPU in this way")
    run = codes.run_near(tunables["RUN"] or 32)
    threads = 32 * ops.ceil_div(max(1, product.depth), 32 * run)
    ops.require(threads <= gpu.max_workgroup_size, "the row has more runs than a workgroup has threads")
    columns = max(4, power_of_two_below(tunables["THREAD_COLUMNS"] or 16))
    ops.require(threads * columns <= gpu.max_workgroup_bytes, "the sums do not fit in workgroup memory")
    return product.plan(
        "one_row.wgsl",
        gpu,
        codes.in_runs(run, product.left),
        step=threads * run,
        parts=1,
        groups=ops.ceil_div(product.columns, columns),
        threads=threads,
        shuffles=True,
        LEFT_ALONG=True,
        RIGHT_ALONG=True,
        THREAD_COLUMNS=columns,
        LOADS=min(columns, power_of_two_below(tunables["LOADS"] or (2 if threads <= 256 else 1))),
        RUN=run,
    )
