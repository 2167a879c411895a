"""Matrix products, and the operators that are one underneath. Floats are summed in float32."""

from . import convolution, matmul, quantised

__all__ = ["convolution", "matmul", "quantised"]
