"""The sizes that networks use, and the means to make cases of them."""

import math
from collections.abc import Callable, Mapping, Sequence
from random import Random
from typing import Any, NamedTuple

from farm.model.case import Case
from farm.ops.operator import Operator
from farm.ops.problem import output_tensors, pose

HIDDEN = (384, 512, 768, 896, 1024, 1280, 1536, 2048, 2560, 3072, 3584, 4096, 5120)
VOCABULARIES = (30522, 32000, 32128, 49152, 50257, 51865, 128256, 151936, 200019)
TOKENS = (1, 16, 77, 128, 197, 256, 257, 384, 512, 577, 1024, 1500, 2048, 4096)
HEADS = (6, 8, 12, 14, 16, 32)
HEAD_SIZES = (64, 128)
BATCHES = (1, 1, 1, 2, 4, 8, 16, 32)
# Channels, and the side of their feature map.
MAPS = [(3, 224), (3, 512), (3, 1024), (32, 112), (64, 112), (64, 56), (96, 56), (128, 28), (256, 56), (256, 14)]
MAPS += [(320, 64), (512, 28), (1024, 14), (2048, 7), (128, 256)]


class Drawn(NamedTuple):
    inputs: Mapping[str, Mapping[str, Any]]
    attrs: Mapping[str, Any] = {}
    # Only where the operator has optional or variadic ones.
    outputs: Sequence[str] = ()


Draw = Callable[[Random], Drawn]


def tensor(dtype: str, shape: Sequence[int], **fields: Any) -> dict[str, Any]:
    return {"dtype": dtype, "shape": list(shape), **fields}


def a_float(rng: Random) -> str:
    return rng.choice(["float32", "float16"])


def activations(rng: Random) -> list[int]:
    return [rng.choice(BATCHES), rng.choice(TOKENS), rng.choice(HIDDEN)]


def heads(rng: Random) -> list[int]:
    return [rng.choice(BATCHES), rng.choice(HEADS), rng.choice(TOKENS), rng.choice(HEAD_SIZES)]


def scores(rng: Random) -> list[int]:
    tokens = rng.choice(TOKENS[1:])
    return [rng.choice(BATCHES), rng.choice(HEADS), rng.choice([tokens, tokens, 1]), tokens]


def logits(rng: Random) -> list[int]:
    return [rng.choice([1, 1, 4, 8, 32, 128, 512]), rng.choice(VOCABULARIES)]


def images(rng: Random, *, channels_last: bool = False) -> list[int]:
    (channels, side), batch = rng.choice(MAPS), rng.choice(BATCHES)
    return [batch, side, side, channels] if channels_last else [batch, channels, side, side]


def completed(
    operator: Operator, name: str, inputs: Mapping[str, Any], attrs: Mapping[str, Any], outputs: Sequence[str] = ()
) -> dict[str, Any]:
    """A case as a file has it, with the outputs' types and shapes worked out."""
    case = {"name": name, "attrs": dict(attrs), "inputs": dict(inputs)}
    asked = Case.model_validate({**case, "outputs": {each: tensor("float32", []) for each in outputs}})
    made = output_tensors(operator, pose(operator, asked))
    return {**case, "outputs": {each: tensor(t.dtype, t.shape) for each, t in made.items()}}


def largest_bytes(case: Mapping[str, Any]) -> int:
    tensors = [*case["inputs"].values(), *case["outputs"].values()]
    return max(math.prod(each["shape"]) * (2 if each["dtype"] == "float16" else 4) for each in tensors)
