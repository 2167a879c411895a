"""What both operators are held to."""

from collections.abc import Callable, Iterator

import numpy as np

from farm import ops

from .._lib.builtin.accuracy import DIVISION, EXP, ULP, stored
from .._lib.builtin.dot_products import error_of_sums, multiplied, norms, signs
from .attending import Attending, Cache
from .peer import in_torch
from .planning import add_variants

# WGSL's tanh comes from four exponentials and a quotient, and is this far out at most, near zero too.
_TANH_ERROR = 16 * ULP
# Scores of the revealing probe spread this widely, so that a few keys decide each result.
_SPREAD = 3.0


def add_hooks(op: ops.Operator, attending_of: Callable[[ops.Problem], Attending]) -> None:
    op.flops(lambda problem: attending_of(problem).flops)
    op.traffic(lambda problem: attending_of(problem).traffic(problem))
    op.reference(lambda problem, inputs: _reference(attending_of(problem), inputs))
    op.tolerance(lambda problem, inputs: _tolerances(attending_of(problem), inputs))
    op.probes(lambda problem, inputs, rng: _probes(attending_of(problem), inputs, rng))
    op.peer("torch")(lambda torch, problem: in_torch(torch, attending_of(problem), list(problem.inputs)))
    add_variants(op, attending_of)


def _totals(attending: Attending, inputs: ops.Arrays) -> list[int]:
    if not attending.lengths:
        return [attending.total] * attending.queries.shape[0]
    totals = [int(last) + 1 for last in inputs[attending.lengths].ravel()]
    if not all(0 <= total <= attending.total for total in totals):
        raise ops.Invalid(f"inputs.{attending.lengths}", f"must be below the total length, {attending.total}")
    return totals


def _present(cache: Cache, inputs: ops.Arrays, totals: list[int]) -> ops.Array:
    present, new = np.zeros(cache.present.shape, cache.present.tensor.dtype), cache.new.of(inputs[cache.new.name])
    if cache.past:
        present[:, :, : cache.past.tokens] = inputs[cache.past.name]
    for batch, total in enumerate(totals):
        start = max(0, total - cache.new.tokens)
        present[batch, :, start : start + cache.new.tokens] = new[batch]
    return present


def _biases(attending: Attending, inputs: ops.Arrays, batch: int, total: int) -> ops.Array:
    """For one sequence, as [heads or 1, queries, keys]. A key that a query does not see has -infinity."""
    (first, end), keys = attending.spans(total), np.arange(total)
    biases = np.where((first[:, None] <= keys) & (keys < end[:, None]), 0.0, -np.inf)[None]
    if not attending.mask:
        return biases
    mask = inputs[attending.mask[0]].reshape(attending.mask_shape)
    mask = mask[batch % len(mask), ..., :total]
    mask = np.where(mask, 0.0, -np.inf) if mask.dtype == np.bool_ else mask
    # A mask that is too short hides the remaining keys.
    return np.asarray(biases + np.pad(mask, [(0, 0), (0, 0), (0, total - mask.shape[2])], constant_values=-np.inf))


def _reference(attending: Attending, inputs: ops.Arrays) -> ops.Arrays:
    attending.require_usual()
    totals, queries = _totals(attending, inputs), attending.queries.of(inputs[attending.queries.name])
    keys, values = (_present(cache, inputs, totals) for cache in (attending.keys, attending.values))
    y, sharing = np.zeros(attending.y.shape), attending.queries.heads // attending.keys.new.heads
    for batch, total in enumerate(totals):
        biases = np.broadcast_to(_biases(attending, inputs, batch, total), (*y.shape[1:3], total))
        for head in range(attending.keys.new.heads):
            own = slice(head * sharing, (head + 1) * sharing)
            weights = multiplied(queries[batch, own] * np.float64(attending.scale), keys[batch, head, :total].T)
            if attending.softcap:
                weights = attending.softcap * np.tanh(weights / attending.softcap)
            weights += biases[own]
            # A query that sees no key gives zeros.
            weights -= weights.max(-1, keepdims=True, initial=np.finfo(np.float64).min)
            np.exp(weights, out=weights)
            sums = multiplied(weights, values[batch, head, :total])
            y[batch, own] = sums / np.maximum(1, weights.sum(-1, keepdims=True))
    names = attending.y.name, attending.keys.present.name, attending.values.present.name
    return dict(zip(names, (attending.y.stored(y), keys, values), strict=True))


def _tolerances(attending: Attending, inputs: ops.Arrays, *, exact_weights: bool = False) -> dict[str, ops.Tolerance]:
    """A result is a mean of values, so it is out by at most its weights' error times the largest of them."""
    totals, queries, y = _totals(attending, inputs), attending.queries.of(inputs[attending.queries.name]), attending.y
    keys, values = (_present(cache, inputs, totals) for cache in (attending.keys, attending.values))
    error, sharing = np.zeros(y.shape), attending.queries.heads // attending.keys.new.heads
    for batch, total in enumerate(totals):
        longest = norms(keys[batch, :, :total], 2).max(1, keepdims=True, initial=0).repeat(sharing, 0)
        scores = attending.scale * norms(queries[batch], 2) * longest
        bias = _biases(attending, inputs, batch, total).max(-1, keepdims=True, initial=-np.inf) if attending.mask else 0
        # Beside a bias so large that it swallows the scores, all that counts is whether two keys have the same.
        bias = np.where(np.abs(bias) < 1e30, np.abs(bias), 0)
        of_scores = error_of_sums(queries.shape[3]) * scores + attending.softcap * _TANH_ERROR + ULP * bias
        share = 2 * (of_scores + (EXP + 3 * np.minimum(88, 2 * scores + bias)) * ULP) + 2 * error_of_sums(total)
        # Kernels that use matrix units round the weights to the values' type.
        share += 2.0**-10 * (y.tensor.dtype == "float16")
        largest = np.abs(values[batch, :, :total]).max(1, keepdims=True, initial=0).repeat(sharing, 0)
        error[batch] = (16 * ULP if exact_weights else share) * largest
    # Keys and values are only copied, though that may round them.
    copied = {cache.present.name: stored(cache.present.tensor.dtype) for cache in (attending.keys, attending.values)}
    return {y.name: stored(y.tensor.dtype, DIVISION, y.stored(error)), **copied}


def _probes(attending: Attending, inputs: ops.Arrays, rng: np.random.Generator) -> Iterator[ops.Probe]:
    given = (attending.keys.new, attending.keys.past, attending.values.new, attending.values.past)
    terms = {each.name: signs(inputs[each.name], rng) for each in given if each}
    queries = attending.queries.name
    if attending.mask:
        mask = inputs[attending.mask[0]]
        shown = rng.random(mask.shape) < 0.75
        terms[attending.mask[0]] = shown if mask.dtype == np.bool_ else np.where(shown, 0, -np.inf).astype(mask.dtype)
    even = {**terms, queries: np.zeros_like(inputs[queries])}
    yield ops.Probe(
        "even weights on values of ±1", even, _tolerances(attending, {**inputs, **even}, exact_weights=True)
    )
    size = _SPREAD / attending.scale / max(1, attending.queries.size) ** 0.5
    peaked = {**terms, queries: signs(inputs[queries], rng) * min(size, 1e4)}
    yield ops.Probe("a few dominant keys", peaked)
    if attending.lengths and attending.total > 1:
        lengths = rng.integers(attending.total, size=inputs[attending.lengths].shape)
        yield ops.Probe("sequences of other lengths", {**peaked, attending.lengths: lengths})
