"""An attention as both operators come down to it, and how much work it is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from farm import ops

from .._lib.builtin.validation import FLOATS, real, typed


class Heads(NamedTuple):
    """A tensor of heads, as [batches, heads, tokens, size] or as [batches, tokens, heads * size]."""

    name: str
    tensor: ops.Tensor
    heads: int

    @property
    def tokens(self) -> int:
        return self.tensor.shape[-2]

    @property
    def size(self) -> int:
        return self.tensor.shape[-1] // (self.heads if self._by_token else 1)

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return self.tensor.shape[0], self.heads, self.tokens, self.size

    @property
    def strides(self) -> tuple[int, int, int]:
        """To the next batch, head and token."""
        inner = (self.size, self.heads * self.size) if self._by_token else (self.tokens * self.size, self.size)
        return self.heads * self.tokens * self.size, *inner

    def of(self, values: Any) -> Any:
        """A view with four axes, of NumPy's or PyTorch's."""
        return (
            values.reshape(len(values), self.tokens, self.heads, self.size).swapaxes(1, 2) if self._by_token else values
        )

    def stored(self, values: Any) -> Any:
        return values.swapaxes(1, 2).reshape(self.tensor.shape) if self._by_token else values

    def resized(self, name: str, size: int) -> "Heads":
        shape = (*self.tensor.shape[:-1], size * (self.heads if self._by_token else 1))
        return Heads(name, ops.Tensor(self.tensor.dtype, shape), self.heads)

    @property
    def _by_token(self) -> bool:
        return len(self.tensor.shape) == 3


class Cache(NamedTuple):
    """The keys, or the values."""

    new: Heads
    past: Heads | None
    # Both together. It is an output if `kept`.
    present: Heads
    kept: bool


@dataclass(frozen=True)
class Attending:
    queries: Heads
    keys: Cache
    values: Cache
    y: Heads
    # The keys that count. With `lengths`, the most that any sequence has.
    total: int
    # The first query's place among the keys.
    offset: int
    # How many keys a query sees before and after its own place. None is all of them.
    before: int | None
    after: int | None
    scale: float
    softcap: float
    mask: tuple[str, ops.Tensor] | None = None
    # The input that holds each sequence's number of keys, less one.
    lengths: str | None = None
    # What the case asks for that no kernel here does.
    rarities: Sequence[str] = ()

    @property
    def outputs(self) -> dict[str, ops.Tensor]:
        return {each.name: each.tensor for each in (self.y, self.keys.present, self.values.present)}

    @property
    def mask_shape(self) -> tuple[int, ...]:
        return (1, 1, 1, 1, *(self.mask[1].shape if self.mask else ()))[-4:]

    def require_usual(self) -> None:
        ops.require(not self.rarities, f"{' and '.join(self.rarities)}: not supported")

    def spans(self, total: int) -> tuple[ops.Array, ops.Array]:
        """For each query of a sequence with so many keys: the first that it sees, and the one after the last."""
        # A sequence that is shorter than the queries is a prompt with padding after it.
        places = np.arange(self.queries.tokens) + (max(0, total - self.queries.tokens) if self.lengths else self.offset)
        first = np.zeros_like(places) if self.before is None else np.maximum(0, places - self.before)
        end = np.full_like(places, total) if self.after is None else np.minimum(total, places + self.after + 1)
        return first, end

    @property
    def flops(self) -> int:
        """Of the pairs that causality and the window leave. A mask's values are not known in advance."""
        first, end = self.spans(self.total)
        pairs = math.prod(self.queries.shape[:2]) * int(np.maximum(0, end - first).sum())
        return 2 * pairs * (self.queries.size + self.y.size)

    def traffic(self, problem: ops.Problem) -> tuple[int, int]:
        """Keys that no query sees need no reading, unless they go into an output."""
        first, end = self.spans(self.total)
        seen = max(0, int(end.max(initial=0)) - int(first.min(initial=self.total)))
        read, written = sum(each.nbytes for each in problem.inputs.values()), self.y.tensor.nbytes
        for new, past, present, kept in (self.keys, self.values):
            given = new.tokens + (past.tokens if past else 0)
            needed = min(given, present.tokens if kept else seen)
            read -= (given - needed) * new.shape[0] * new.heads * new.size * new.tensor.itemsize
            written += present.tensor.nbytes * kept
        return max(0, read), written


def heads_of(problem: ops.Problem, name: str, count_attr: str, ranks: Sequence[int] = (3, 4)) -> Heads:
    tensor = typed(problem, name, FLOATS)
    if len(tensor.shape) not in ranks:
        wanted = " or ".join(map(str, ranks))
        raise ops.Invalid(f"inputs.{name}.shape", f"must have {wanted} axes, not {len(tensor.shape)}")
    count = tensor.shape[1] if len(tensor.shape) == 4 else problem.integer(count_attr)
    if count < 1 or (len(tensor.shape) == 3 and tensor.shape[2] % count):
        raise ops.Invalid(problem.place(count_attr), f"{name} cannot be cut into {count} heads")
    return Heads(name, tensor, count)


def require_fitting(queries: Heads, keys: Cache, values: Cache) -> None:
    batches, count = queries.shape[0], keys.new.heads
    if queries.heads % count:
        raise ops.Invalid(f"inputs.{keys.new.name}.shape", f"{count} heads cannot serve {queries.heads} of queries")
    if (keys.past is None) != (values.past is None):
        raise ops.Invalid("inputs", "past keys and past values go together")
    for cache, size in ((keys, queries.size), (values, values.new.size)):
        for each, like in ((cache.new, keys.new), (cache.past, keys.past)):
            if each and like and each.shape != (wanted := (batches, count, like.tokens, size)):
                cause = f"must hold [batches, heads, tokens, size] of {list(wanted)}, not {list(each.shape)}"
                raise ops.Invalid(f"inputs.{each.name}.shape", cause)


def mask_of(problem: ops.Problem, name: str, queries: Heads) -> tuple[str, ops.Tensor] | None:
    if name not in problem:
        return None
    mask, whole = typed(problem, name, ("bool", *FLOATS)), queries.shape[:3]
    broadcasts = all(own in (1, wanted) for own, wanted in zip(mask.shape[-2::-1], whole[::-1], strict=False))
    if not (0 < len(mask.shape) <= 4 and broadcasts):
        raise ops.Invalid(
            f"inputs.{name}.shape", f"{list(mask.shape)} does not broadcast over {list(whole)} and the keys"
        )
    return name, mask


def magnitude(problem: ops.Problem, attr: str) -> float:
    """0 if it was not given."""
    value = real(problem, attr) if problem.attrs[attr] else 0.0
    if value < 0:
        raise ops.Invalid(problem.place(attr), f"must be a number from 0 up, not {problem.attrs[attr]!r}")
    return value


def scale_of(problem: ops.Problem, queries: Heads) -> float:
    return magnitude(problem, "scale") or max(1, queries.size) ** -0.5
