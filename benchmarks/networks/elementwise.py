"""Activations, residual sums, biases, masks and conversions."""

from random import Random

from benchmarks.networks.drawing import Draw, Drawn, a_float, activations, heads, images, logits, scores, tensor


def _whole(rng: Random) -> list[int]:
    return rng.choice([activations(rng), activations(rng), images(rng), images(rng, channels_last=True), logits(rng)])


def _pair(rng: Random) -> tuple[list[int], list[int]]:
    """A tensor, and what is broadcast against it."""
    tokens, first, last = activations(rng), images(rng), images(rng, channels_last=True)
    attention, rotated = scores(rng), heads(rng)
    return rng.choice(
        [
            (tokens, tokens),
            (tokens, tokens[-1:]),
            (tokens, [*tokens[:2], 1]),
            (first, first),
            (first, [first[1], 1, 1]),
            (last, last[-1:]),
            (attention, [attention[0], 1, 1, attention[-1]]),
            (attention, []),
            (rotated, rotated[2:]),
        ]
    )


def _unary(rng: Random) -> Drawn:
    return Drawn({"x": tensor(a_float(rng), _whole(rng))})


def _binary(rng: Random) -> Drawn:
    dtype, (a, b) = a_float(rng), _pair(rng)
    return Drawn({"a": tensor(dtype, a), "b": tensor(dtype, b)})


def _power(rng: Random) -> Drawn:
    exponent = tensor(dtype := a_float(rng), [], data=[rng.choice([2, 3, 0.5])])
    return Drawn({"x": tensor(dtype, activations(rng)), "y": exponent})


def _sum(rng: Random) -> Drawn:
    return Drawn(dict.fromkeys("abc"[: rng.choice([2, 3])], tensor(a_float(rng), _whole(rng))))


def _where(rng: Random) -> Drawn:
    dtype, shape = a_float(rng), scores(rng)
    mask = rng.choice([[shape[0], 1, *shape[2:]], shape[2:], shape])
    return Drawn({"condition": tensor("bool", mask), "x": tensor(dtype, shape), "y": tensor(dtype, [])})


def _cast(rng: Random) -> Drawn:
    source, to = rng.choice([("float32", 10), ("float16", 1), ("int32", 1), ("uint8", 10), ("bool", 1)])
    return Drawn({"x": tensor(source, _whole(rng))}, {"to": to})


def _clip(rng: Random) -> Drawn:
    dtype = a_float(rng)
    return Drawn({"input": tensor(dtype, _whole(rng)), "min": tensor(dtype, []), "max": tensor(dtype, [])})


DRAW: dict[str, Draw] = {
    **dict.fromkeys(["Equal", "Less", "Greater", "Add", "Sub", "Mul", "Div"], _binary),
    **dict.fromkeys(["Abs", "Relu", "Sigmoid", "Tanh", "Exp", "Erf", "Sqrt"], _unary),
    "Gelu": lambda rng: _unary(rng)._replace(attrs={"approximate": rng.choice(["none", "tanh"])}),
    "Pow": _power,
    "Sum": _sum,
    "Where": _where,
    "Cast": _cast,
    "Clip": _clip,
}
