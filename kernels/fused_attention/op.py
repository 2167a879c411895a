"""One fused attention, behind ONNX's Attention and com.microsoft's GroupQueryAttention."""

from . import grouped, standard

__all__ = ["grouped", "standard"]
