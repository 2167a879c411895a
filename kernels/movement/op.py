"""ONNX's operators that only move elements. They copy bits, so they take every dtype and are exact."""

from . import concatenating, expanding, gathering, padding, permuting, slicing, splitting

__all__ = ["concatenating", "expanding", "gathering", "padding", "permuting", "slicing", "splitting"]
