"""Inputs that show what random ones hide. Random floats are never equal, and never large."""

from collections.abc import Iterator

import numpy as np

from farm import ops

# Special values cost the most to probe and depend the least on size, so the largest cases go without.
MAX_PROBED = 1 << 21


def plant_matches(a: ops.Array, b: ops.Array, rng: np.random.Generator) -> None:
    """Make about half of one operand's elements equal to an element that they are compared with."""
    writable = [pair for pair in ((a, b), (b, a)) if pair[0].flags.writeable]
    shape = np.broadcast_shapes(a.shape, b.shape)
    if not writable or 0 in shape:
        return
    target, other = max(writable, key=lambda pair: pair[0].size)
    own_shape = (1,) * (len(shape) - target.ndim) + target.shape
    partners = np.broadcast_to(other, shape)[tuple(slice(length) for length in own_shape)].reshape(target.shape)
    chosen = np.asarray(rng.integers(2, size=target.shape, dtype=np.bool_))
    chosen.flat[-1] = True
    target[...] = np.where(chosen, partners, target)


def near_misses(a: ops.Array, b: ops.Array, rng: np.random.Generator) -> Iterator[ops.Probe]:
    """Both operands drawn from a few values that a careless comparison confuses."""
    if a.dtype == np.bool_ or max(a.size, b.size) > MAX_PROBED:
        return
    if a.dtype.kind == "f":
        limits = np.finfo(a.dtype)
        values = np.array([0.0, -0.0, np.nan, np.inf, limits.smallest_subnormal, 1, 1 + limits.eps, -1, -2], a.dtype)
    elif a.itemsize < 4:
        ends = np.iinfo(a.dtype)
        values = np.array([0, 1, ends.min, ends.max, ends.max - 1], a.dtype)
    else:
        values = np.array([0, 1 << 24, (1 << 24) + 1, 1 << 31, (1 << 32) - 1], np.uint32).view(a.dtype)
    drawn = {name: values[rng.integers(values.size, size=v.shape, dtype=np.uint8)] for name, v in (("a", a), ("b", b))}
    yield ops.Probe("special values", drawn)


def convertible(x: ops.Array, target: str, rng: np.random.Generator) -> Iterator[ops.Probe]:
    """Floats over all that both types hold. Between -1 and 1, every one becomes the integer 0."""
    if x.dtype.kind == "f":
        limits = np.finfo(target) if target.startswith("float") else np.iinfo("int8" if target == "bool" else target)
        low, high = (float(np.clip(float(end), -60000, 60000)) for end in (limits.min, limits.max))
        yield ops.Probe(
            "values over the target's range", {"x": rng.uniform(low, high, x.shape) * rng.integers(2, size=x.shape)}
        )
