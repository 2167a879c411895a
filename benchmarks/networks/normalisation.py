"""Attention's scores, vocabularies, class maps, hidden states, feature maps and heads."""

from random import Random

from benchmarks.networks.drawing import (
    BATCHES,
    Draw,
    Drawn,
    a_float,
    activations,
    heads,
    images,
    logits,
    scores,
    tensor,
)


def _softmax(rng: Random) -> Drawn:
    batch = rng.choice(BATCHES)
    # Segmentation's classes come first, as do the 16 bins of a YOLOv8 box's four sides.
    classes = rng.choice([[batch, 21, 520, 520], [batch, 19, 128, 256], [batch, 150, 128, 128], [batch, 16, 4, 8400]])
    shape, axis = rng.choice([(scores(rng), -1), (scores(rng), -1), (logits(rng), -1), (logits(rng), -1), (classes, 1)])
    return Drawn({"x": tensor(a_float(rng), shape)}, {"axis": axis})


def _layer(rng: Random) -> Drawn:
    last = images(rng, channels_last=True)
    dtype, shape = a_float(rng), rng.choice([activations(rng), activations(rng), activations(rng), last])
    return Drawn({"x": tensor(dtype, shape), **dict.fromkeys(["scale", "b"], tensor(dtype, shape[-1:]))})


def _root_mean_square(rng: Random) -> Drawn:
    dtype, shape = a_float(rng), rng.choice([activations(rng), activations(rng), heads(rng)])
    return Drawn({"x": tensor(dtype, shape), "scale": tensor(dtype, shape[-1:])}, {"epsilon": 1e-6})


def _batch(rng: Random) -> Drawn:
    batch, height, width, channels = images(rng, channels_last=True)
    # ONNX has channels last only as a matrix.
    shape = rng.choice([images(rng), images(rng), images(rng), [batch * height * width, channels]])
    each = tensor(dtype := a_float(rng), shape[1:2])
    return Drawn({"x": tensor(dtype, shape), **dict.fromkeys(["scale", "b", "inputMean", "inputVar"], each)})


def _rotary(rng: Random) -> Drawn:
    dtype, (batch, count, tokens, size) = a_float(rng), heads(rng)
    rotated = rng.choice([size, size, size, size // 2, size // 4])
    inputs = {"x": tensor(dtype, rng.choice([[batch, count, tokens, size], [batch, tokens, count * size]]))}
    if rng.random() < 0.7:
        inputs |= dict.fromkeys(["cos", "sin"], tensor(dtype, [4096, rotated // 2]))
        inputs["positionIds"] = tensor("uint32", [batch, tokens], dist="linearMod", mod=tokens)
    else:
        inputs |= dict.fromkeys(["cos", "sin"], tensor(dtype, [batch, tokens, rotated // 2]))
    return Drawn(inputs, {"interleaved": rng.choice([0, 0, 1]), "num_heads": count, "rotary_embedding_dim": rotated})


DRAW: dict[str, Draw] = {
    "Softmax": _softmax,
    "LayerNormalization": _layer,
    "RMSNormalization": _root_mean_square,
    "BatchNormalization": _batch,
    "RotaryEmbedding": _rotary,
}
