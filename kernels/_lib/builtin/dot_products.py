"""The reference, the error and the revealing terms of dot products."""

import math
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from farm import ops

from .accuracy import SUM, ULP, stored

# From so many multiplications on, a product is shared among the processor's cores.
_LARGE = 1 << 30


def multiplied(a: ops.Array, b: ops.Array) -> ops.Array:
    """In float64. Integers wrap, as in WGSL."""
    if a.dtype.kind != "f":
        return np.asarray(a @ b)
    a, b = a.astype(np.float64, copy=False), b.astype(np.float64, copy=False)
    if min(a.ndim, b.ndim) < 2 or a.size * b.shape[-1] < _LARGE:
        return np.asarray(a @ b)
    with ThreadPoolExecutor() as cores:
        shares = np.array_split(a, min(a.shape[-2], os.cpu_count() or 1), -2)
        return np.concatenate(list(cores.map(lambda rows: rows @ b, shares)), -2)


def norms(values: ops.Array, axis: int) -> ops.Array:
    """The product of two lines' norms bounds the magnitudes that their dot product sums, at no great cost."""
    squares = np.square(values, dtype=np.float32 if values.dtype == np.float16 else np.float64)
    return np.asarray(np.sqrt(squares.sum(axis, np.float64, keepdims=True)))


def error_of_sums(depth: int) -> float:
    """As a share of the magnitudes summed, where the roundings of `depth` additions fall either way."""
    return (SUM + math.sqrt(depth)) * ULP


def summed(dtype: str, depth: int, magnitudes: ops.Array, further: float = 0.0) -> ops.Tolerance:
    """Terms of one sign can all be rounded one way, but then the result is as large as its partial sums."""
    return stored(dtype, depth / 4, (error_of_sums(depth) + further) * magnitudes)


def signs(like: ops.Array, rng: np.random.Generator) -> ops.Array:
    """With ±1 for every term, each sum is exact, and leaving out any one term changes it by 1."""
    one = np.ones((), like.dtype)
    return np.where(rng.integers(2, size=like.shape, dtype=np.bool_), one, -one)


def exact(dtype: str) -> ops.Tolerance:
    """For sums of `signs`, times a factor. Only storing may round them."""
    return stored(dtype, 2)
