"""Encoders' attention, and decoders' over a prompt and over a cache."""

from random import Random

from benchmarks.networks.drawing import HEAD_SIZES, HEADS, TOKENS, Draw, Drawn, a_float, tensor


def _attention(rng: Random) -> Drawn:
    dtype, batch, tokens = a_float(rng), rng.choice([1, 1, 2]), rng.choice(TOKENS[2:-2])
    inputs = dict.fromkeys("qkv", tensor(dtype, [batch, rng.choice(HEADS[:-1]), tokens, rng.choice(HEAD_SIZES)]))
    if masked := rng.random() < 0.3:
        inputs["attn_mask"] = tensor(dtype, [batch, 1, tokens, tokens])
    return Drawn(inputs, {"is_causal": 0 if masked else rng.randrange(2)})


def _grouped(rng: Random) -> Drawn:
    dtype, size = a_float(rng), rng.choice(HEAD_SIZES)
    heads, key_heads = rng.choice([(9, 3), (14, 2), (16, 8), (32, 8), (32, 4)])
    new, past = rng.choice([(1, rng.choice(TOKENS[2:])), (rng.choice(TOKENS[1:-3]), 0)])
    inputs = {
        "queryT": tensor(dtype, [1, new, heads * size]),
        **dict.fromkeys(["keyT", "valueT"], tensor(dtype, [1, new, key_heads * size])),
        **dict.fromkeys(["pastKeyT", "pastValueT"] if past else [], tensor(dtype, [1, key_heads, past, size])),
        "seqlensKT": tensor("int32", [1]),
        "totalSequenceLengthT": tensor("int32", [1], data=[past + new]),
    }
    return Drawn(inputs, {"num_heads": heads, "kv_num_heads": key_heads}, ["outputT", "presentKeyT", "presentValueT"])


DRAW: dict[str, Draw] = {"Attention": _attention, "GroupQueryAttention": _grouped}
