"""Verify, time and compare WebGPU kernels on every adapter."""

__version__ = "0.1.0"
