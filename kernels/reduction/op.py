"""ONNX's reductions, pools and CumSum. float16 is summed in float32, and integers wrap."""

from . import cumsum, pools, reductions

__all__ = ["cumsum", "pools", "reductions"]
