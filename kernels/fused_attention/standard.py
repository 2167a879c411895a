"""ONNX's Attention."""

from farm import ops

from .attending import Attending, Cache, Heads, heads_of, magnitude, mask_of, require_fitting, scale_of
from .hooks import add_hooks
from .planning import TUNABLES

op = ops.Operator(
    "Attention",
    inputs=["q", "k", "v", "attn_mask?", "past_key?", "past_value?", "nonpad_kv_seqlen?"],
    outputs=["y", "present_key?", "present_value?", "qk_matmul_output?"],
    attrs={
        **{"is_causal": 0, "q_num_heads": None, "kv_num_heads": None, "scale": None, "softcap": 0.0},
        **{"left_window_size": -1, "right_window_size": -1, "qk_matmul_output_mode": 0, "softmax_precision": None},
    },
    tunables=TUNABLES,
)
# ONNX's number for the type.
_DOUBLE = 11


def _cache(problem: ops.Problem, name: str, word: str) -> Cache:
    new = heads_of(problem, name, "kv_num_heads")
    past = heads_of(problem, f"past_{word}", "", [4]) if f"past_{word}" in problem else None
    shape = (*new.shape[:2], new.tokens + (past.tokens if past else 0), new.size)
    present = Heads(f"present_{word}", ops.Tensor(new.tensor.dtype, shape), new.heads)
    return Cache(new, past, present, present.name in problem)


def _attending(problem: ops.Problem) -> Attending:
    queries = heads_of(problem, "q", "q_num_heads")
    keys, values = _cache(problem, "k", "key"), _cache(problem, "v", "value")
    require_fitting(queries, keys, values)
    before, after = (n if n >= 0 else None for n in map(problem.integer, ("left_window_size", "right_window_size")))
    rarities = [name for name in ("nonpad_kv_seqlen", "qk_matmul_output") if name in problem]
    if problem.attrs["softmax_precision"] == _DOUBLE:
        rarities.append("softmax_precision of double")
    return Attending(
        queries,
        keys,
        values,
        queries.resized("y", values.new.size),
        total=keys.present.tokens,
        offset=keys.past.tokens if keys.past else 0,
        before=before,
        after=0 if problem.flag("is_causal") else after,
        scale=scale_of(problem, queries),
        softcap=magnitude(problem, "softcap"),
        mask=mask_of(problem, "attn_mask", queries),
        rarities=rarities,
    )


@op.shapes
def _shapes(problem: ops.Problem) -> dict[str, ops.Tensor]:
    attending = _attending(problem)
    scores = ops.Tensor(problem["q"].dtype, (*attending.queries.shape[:3], attending.total))
    return {**attending.outputs, "qk_matmul_output": scores}


add_hooks(op, _attending)
