"""The variants that every product has."""

from collections.abc import Callable

from farm import ops

from . import direct, tiling
from .product import Product

TUNABLES = {**tiling.TUNABLES, **direct.TUNABLES}


def add_variants(op: ops.Operator, product_of: Callable[[ops.Problem], Product]) -> None:
    op.flops(lambda problem: product_of(problem).flops)

    @op.variant
    def vector(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
        product = product_of(problem)
        ops.require(min(product.rows, product.columns) <= direct.NARROW, "both operands have many lines")
        ops.require(not gpu.software, "a software adapter gains nothing from teams of threads")
        return direct.plan_vector(product, gpu, tunables)

    @op.variant
    def matrices(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
        product = product_of(problem)
        ops.require(min(product.rows, product.columns) > direct.NARROW, "an operand has too few lines for a matrix")
        return tiling.plan_matrices(product, gpu, tunables)

    @op.variant
    def large(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
        return tiling.plan_large(product_of(problem), gpu, tunables)

    @op.variant
    def small(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
        return tiling.plan_small(product_of(problem), gpu, tunables)

    @op.variant
    def general(problem: ops.Problem, gpu: ops.Capabilities, tunables: ops.Tunables) -> ops.Plan:
        return direct.plan_general(product_of(problem), gpu, tunables)
