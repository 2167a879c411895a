"""ONNX's normalisations, and the rotation that follows them in a transformer. All are worked in float32."""

from . import batch, moments, rotary, softmax

__all__ = ["batch", "moments", "rotary", "softmax"]
