"""ONNX's elementwise operators, with broadcasting. Floats are worked in float32, and integers wrap."""

from . import arithmetic, choices, functions

__all__ = ["arithmetic", "choices", "functions"]
