from tests.support.bench import make_case
from tests.support.random_cases.shapes import FLOATS


def sizes(rng):
    """Batches, heads of queries and of keys, queries, and a head's size."""
    key_heads = rng.randint(1, 2)
    return (
        rng.randint(1, 2),
        key_heads * rng.choice([1, 1, 2, 3]),
        key_heads,
        rng.choice([1, 1, 2, 5, 9, 20]),
        rng.choice([3, 4, 8, 10, 16, 36]),
    )


def mask(rng, dtypes, whole):
    return rng.choice(dtypes), [*(rng.choice([n, 1]) for n in whole[rng.randint(0, 2) : 3]), whole[3]]


def attention(rng):
    dtype, (batches, heads, key_heads, queries, size) = rng.choice(FLOATS), sizes(rng)
    keys, past, value_size = rng.choice([queries, 1, 7, 40]), rng.choice([0, 0, 3, 30]), rng.choice([size, size, 5, 12])
    by_token = rng.random() < 0.4
    inputs = {
        name: (dtype, [batches, tokens, count * each] if by_token else [batches, count, tokens, each])
        for name, count, tokens, each in [
            ("q", heads, queries, size),
            ("k", key_heads, keys, size),
            ("v", key_heads, keys, value_size),
        ]
    }
    if past:
        inputs |= {
            "past_key": (dtype, [batches, key_heads, past, size]),
            "past_value": (dtype, [batches, key_heads, past, value_size]),
        }
    if rng.random() < 0.5:
        inputs["attn_mask"] = mask(
            rng, [dtype, "bool"], [batches, heads, queries, max(1, past + keys - rng.choice([0, 0, 0, 2]))]
        )
    attrs = {"is_causal": rng.randrange(2), "softcap": rng.choice([0, 0, 2.0]), "scale": rng.choice([None, 0.3])}
    attrs |= {name: rng.choice([-1, -1, -1, 0, 5]) for name in ("left_window_size", "right_window_size")}
    attrs |= {"q_num_heads": heads, "kv_num_heads": key_heads} if by_token else {}
    outputs = ["y", *["present_key", "present_value"] * rng.randrange(2)]
    return make_case("Attention", inputs, outputs=outputs, **attrs)


def grouped(rng):
    dtype, (batches, heads, key_heads, queries, size) = rng.choice(FLOATS), sizes(rng)
    past = rng.choice([0, 3, 30, 45])
    new = rng.choice([queries, queries, 0 if past else 33])
    # Or the past is a buffer with room for the new keys.
    total = rng.choice([past + new, max(new, past - 2)])
    inputs = {
        "queryT": (dtype, [batches, queries, heads * size]),
        **dict.fromkeys(["keyT", "valueT"], (dtype, [batches, new, key_heads * size])),
        **dict.fromkeys(["pastKeyT", "pastValueT"] if past else [], (dtype, [batches, key_heads, past, size])),
        "seqlensKT": ("int32", [batches]),
        "totalSequenceLengthT": {"dtype": "int32", "shape": [1], "data": [total]},
    }
    if rng.random() < 0.3:
        inputs["attentionBiasT"] = mask(rng, [dtype], [batches, heads, queries, total])
    attrs = {
        "causal": rng.choice([0, 1, 1]),
        "local_window_size": rng.choice([-1, -1, 4]),
        "softcap": rng.choice([0, 0, 2.0]),
    }
    outputs = ["outputT", "presentKeyT", "presentValueT"]
    return make_case("GroupQueryAttention", inputs, outputs=outputs, num_heads=heads, kv_num_heads=key_heads, **attrs)


RANDOM_CASE = {"Attention": attention, "GroupQueryAttention": grouped}
