"""GroupQueryAttention of com.microsoft, whose sequences may each fill a cache to a different length."""

from farm import ops

from .._lib.builtin.validation import FLOATS, typed
from .attending import Attending, Cache, Heads, heads_of, magnitude, mask_of, require_fitting, scale_of
from .hooks import add_hooks
from .planning import TUNABLES

_TOTAL = "totalSequenceLengthT"
_RARE_INPUTS = ("headSinkT", "kScaleT", "vScaleT", "qNormWeightT", "kNormWeightT")
# With their defaults.
_RARE_ATTRS = {
    **{"do_rotary": 0, "smooth_softmax": 0, "sliding_window_cache": 0, "qk_output": 0},
    **{"k_quant_type": "NONE", "v_quant_type": "NONE"},
}

op = ops.Operator(
    "GroupQueryAttention",
    inputs=[
        *("queryT", "keyT?", "valueT?", "pastKeyT?", "pastValueT?", "seqlensKT"),
        *(f"{name}?" for name in ("cosCacheT", "sinCacheT", "attentionBiasT", *_RARE_INPUTS)),
    ],
    outputs=["outputT", "presentKeyT?", "presentValueT?"],
    attrs={
        **{"num_heads": None, "kv_num_heads": None, "causal": 1, "scale": None, "softcap": 0.0},
        **{"local_window_size": -1, "rotary_interleaved": 0, "kv_cache_bit_width": None, "qk_norm_epsilon": None},
        **_RARE_ATTRS,
    },
    # ONNX Runtime reads it on the processor too.
    parameters=[_TOTAL],
    tunables=TUNABLES,
)


def _new_heads(problem: ops.Problem) -> tuple[Heads, Heads, Heads]:
    if "keyT" in problem and "valueT" in problem:
        keys, values = (heads_of(problem, name, "kv_num_heads", [3]) for name in ("keyT", "valueT"))
        return heads_of(problem, "queryT", "num_heads", [3]), keys, values
    # All three lie side by side in queryT. Only their shapes are worked out.
    counts = [problem.integer(name) for name in ("num_heads", "kv_num_heads", "kv_num_heads")]
    packed = typed(problem, "queryT", FLOATS)
    if len(packed.shape) != 3 or min(counts) < 1 or packed.shape[2] % sum(counts):
        raise ops.Invalid(
            "inputs.queryT.shape", f"without keyT and valueT it must hold {sum(counts)} heads for each token"
        )
    queries, keys, values = (
        Heads("queryT", ops.Tensor(packed.dtype, (*packed.shape[:2], packed.shape[2] // sum(counts) * count)), count)
        for count in counts
    )
    return queries, keys, values


def _cache(problem: ops.Problem, new: Heads, word: str, total: int) -> Cache:
    """A past with room for all keys is a buffer that the new ones are written into."""
    past, name = problem.inputs.get(f"past{word}T"), f"present{word}T"
    if past and len(past.shape) != 4:
        raise ops.Invalid(f"inputs.past{word}T.shape", f"must have 4 axes, not {len(past.shape)}")
    if past:
        held = Heads(f"past{word}T", past, past.shape[1])
        present = ops.Tensor(past.dtype, (*new.shape[:2], max(total, held.tokens), held.size))
    else:
        held, declared = None, problem.outputs.get(name)
        dtype = declared.dtype if declared and declared.dtype in FLOATS else new.tensor.dtype
        present = ops.Tensor(dtype, (*new.shape[:2], total, new.size))
    return Cache(new, held, Heads(name, present, new.heads), name in problem)


def _attending(problem: ops.Problem) -> Attending:
    queries, new_keys, new_values = _new_heads(problem)
    room = new_keys.tokens + sum(problem["pastKeyT"].shape[2:3] if "pastKeyT" in problem else ())
    total = room if problem.attrs[_TOTAL] is None else problem.integer(_TOTAL)
    if not new_keys.tokens <= total <= room:
        raise ops.Invalid(problem.place(_TOTAL), f"must be from {new_keys.tokens} to {room}, not {total}")
    if typed(problem, "seqlensKT", ("int32", "uint32")).size != queries.shape[0]:
        raise ops.Invalid("inputs.seqlensKT.shape", f"must hold a length for each of {queries.shape[0]} sequences")
    keys, values = _cache(problem, new_keys, "Key", total), _cache(problem, new_values, "Value", total)
    # smooth_softmax is -1 where ONNX Runtime's exporters leave it off.
    rarities = [name for name, usual in _RARE_ATTRS.items() if problem.attrs[name] not in (usual, -1)]
    rarities += [name for name in _RARE_INPUTS if name in problem]
    if new_keys.name == "queryT":
        rarities.append("keys and values packed into queryT")
    if not rarities:
        require_fitting(queries, keys, values)
        for past in filter(None, (keys.past, values.past)):
            typed(problem, past.name, FLOATS)
    window = problem.integer("local_window_size")
    return Attending(
        queries,
        keys,
        values,
        queries.resized("outputT", new_values.size),
        total=total,
        offset=0,
        # The window counts the query's own place.
        before=window - 1 if window > 0 else None,
        after=0 if problem.flag("causal") else None,
        scale=scale_of(problem, queries),
        softcap=magnitude(problem, "softcap"),
        mask=mask_of(problem, "attentionBiasT", queries),
        lengths="seqlensKT",
        rarities=rarities,
    )


op.shapes(lambda problem: _attending(problem).outputs)
# Generated sequences are all of full length, which is the work that the case is credited with.
op.ranges(lambda problem: {"seqlensKT": (_attending(problem).total - 1,) * 2})
add_hooks(op, _attending)
