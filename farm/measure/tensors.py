"""A case's tensors on the host: made from their data or seed, and laid out as a buffer holds them."""

import zlib

import numpy as np

from farm.model.case import TensorSpec
from farm.model.tensor import Tensor
from farm.ops.given import given_values
from farm.ops.operator import Array


def tensor_values(spec: TensorSpec, names: str) -> Array:
    """`names` seeds a tensor that has no seed of its own."""
    dtype = np.dtype(spec.dtype)
    if spec.given:
        return given_values(spec)
    if spec.dist == "empty":
        return np.zeros(spec.shape, dtype)
    rng = _generator(spec, names)
    if whole := stated_range(spec):
        return np.asarray(rng.integers(*whole, spec.shape, endpoint=True)).astype(dtype)
    if spec.max is not None:
        low = spec.min or 0
        between = np.asarray(rng.uniform(low, spec.max, spec.shape)).astype(dtype)
        # Rounding must not reach the end that is left out.
        return np.asarray(np.minimum(between, np.nextafter(dtype.type(spec.max), dtype.type(low))))
    scale = 1.0 if spec.scale is None else spec.scale
    if spec.dist == "normal":
        values = rng.standard_normal(spec.tensor.size, np.float32)
    else:
        values = rng.random(spec.tensor.size, np.float32)
        if spec.signed or (spec.signed is None and spec.offset is None) or spec.dtype == "bool":
            values *= 2
            values -= 1
    if scale != 1:
        values *= scale
    if spec.offset:
        values = values + (spec.offset if dtype.kind == "f" else np.float64(spec.offset))
    return _in_dtype(values, dtype).reshape(spec.shape)


def stated_range(spec: TensorSpec) -> tuple[int, int] | None:
    """The least and the greatest of the whole numbers that a case asks for, if it says."""
    if spec.dist == "q4pair":
        return 0, 255
    if spec.dtype == "bool" and (spec.dist == "uniformbits" or (spec.max and not spec.min)):
        return 0, 1
    if spec.dist == "uniformbits":
        return int(np.iinfo(spec.dtype).min), int(np.iinfo(spec.dtype).max)
    if spec.max is None or (spec.dtype.startswith("float") and spec.dist != "randint"):
        return None
    low = int(spec.min or 0)
    return low, max(low, int(spec.max) - 1)


def within_range(values: Array, spec: TensorSpec, valid: tuple[int, int], names: str) -> Array:
    """Generated integers, kept to the range that their operator declares. Unless the case says, they spread over it."""
    if spec.given:
        return values
    if spec.scale is None and spec.offset is None and spec.dist != "empty" and not stated_range(spec):
        return np.asarray(_generator(spec, names).integers(*valid, values.shape, values.dtype, endpoint=True))
    return np.asarray(values.clip(*valid))


def _generator(spec: TensorSpec, names: str) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(names.encode()) if spec.seed is None else spec.seed)


def _in_dtype(values: Array, dtype: np.dtype[np.generic]) -> Array:
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return values.astype(dtype, copy=False)
    if dtype.kind == "b":
        return values >= 0
    whole = np.floor(values.astype(np.float64))
    limits = np.iinfo(dtype.name)
    return np.clip(np.abs(whole) if dtype.kind == "u" else whole, limits.min, limits.max).astype(dtype)


def as_stored(values: Array, tensor: Tensor) -> Array:
    """The array as a GPU buffer holds it: contiguous, and with 32 bits for each bool or unpacked narrow integer."""
    return np.asarray(values, tensor.stored, order="C")
