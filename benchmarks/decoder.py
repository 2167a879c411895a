"""Builds a Llama-like decoder with 4-bit weights, laid out as ONNX Runtime's exporter does it.

`python -m benchmarks.decoder FILE` writes one with the sizes of SmolLM2-135M, and random weights.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import typer
from onnx import TensorProto, helper, numpy_helper

_BLOCK = 32
_POSITIONS = 2048
_CONTRIB = ("MatMulNBits", "GroupQueryAttention", "RotaryEmbedding")


class Sizes(NamedTuple):
    layers: int = 30
    heads: int = 9
    key_heads: int = 3
    head_size: int = 64
    inner: int = 1536
    vocabulary: int = 49152
    dtype: str = "float16"


class _Builder:
    def __init__(self, sizes: Sizes) -> None:
        self.sizes, self.hidden = sizes, sizes.heads * sizes.head_size
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.rng = np.random.default_rng(0)

    def constant(self, values: Any) -> str:
        self.weights.append(numpy_helper.from_array(np.asarray(values), f"weight{len(self.weights)}"))
        return str(self.weights[-1].name)

    def random(self, *shape: int, scale: float = 1.0) -> str:
        return self.constant((scale * self.rng.uniform(-1, 1, shape)).astype(self.sizes.dtype))

    def node(self, op: str, *inputs: str, outputs: tuple[str, ...] = (), **attrs: Any) -> str:
        outputs = outputs or (f"made{len(self.nodes)}",)
        self.nodes.append(helper.make_node(op, inputs, outputs, domain="com.microsoft" * (op in _CONTRIB), **attrs))
        return outputs[0]

    def norm(self, x: str) -> str:
        return self.node("SimplifiedLayerNormalization", x, self.random(self.hidden), axis=-1, epsilon=1e-5)

    def project(self, x: str, depth: int, columns: int, outputs: tuple[str, ...] = ()) -> str:
        codes = self.constant(self.rng.integers(256, size=(columns, depth // _BLOCK, _BLOCK // 2), dtype=np.uint8))
        scales = self.random(columns * depth // _BLOCK, scale=0.2 / depth**0.5)
        return self.node(
            "MatMulNBits", x, codes, scales, outputs=outputs, K=depth, N=columns, bits=4, block_size=_BLOCK
        )

    def layer(self, x: str, number: int, tables: list[str], lengths: list[str]) -> str:
        sizes, hidden, normed = self.sizes, self.hidden, self.norm(x)
        q, k, v = (self.project(normed, hidden, n * sizes.head_size) for n in (sizes.heads, *[sizes.key_heads] * 2))
        q, k = (self.node("RotaryEmbedding", each, "position_ids", *tables) for each in (q, k))
        past, present = ([f"{word}.{number}.{what}" for what in ("key", "value")] for word in ("past", "present"))
        counts: dict[str, Any] = {"num_heads": sizes.heads, "kv_num_heads": sizes.key_heads}
        y = self.node(
            "GroupQueryAttention", q, k, v, *past, *lengths, outputs=(f"attended{number}", *present), **counts
        )
        normed = self.norm(x := self.node("Add", x, self.project(y, hidden, hidden)))
        gate, up = (self.project(normed, hidden, sizes.inner) for _ in range(2))
        gated = self.node("Mul", self.node("Mul", gate, self.node("Sigmoid", gate)), up)
        return self.node("Add", x, self.project(gated, sizes.inner, hidden))


def decoder(sizes: Sizes) -> onnx.ModelProto:
    """Its open dimensions are `tokens`, `past` and their sum, `total`."""
    build, floats = _Builder(sizes), helper.np_dtype_to_tensor_dtype(np.dtype(sizes.dtype))
    last = build.node("Sub", build.node("ReduceSum", "attention_mask", build.constant([1])), build.constant([1]))
    total = build.node("Gather", build.node("Shape", "attention_mask"), build.constant(1))
    lengths = [build.node("Cast", each, to=TensorProto.INT32) for each in (last, total)]
    tables = [build.random(_POSITIONS, sizes.head_size // 2) for _ in range(2)]
    x = build.node("Gather", build.random(sizes.vocabulary, build.hidden), "input_ids")
    for number in range(sizes.layers):
        x = build.layer(x, number, tables, lengths)
    build.project(build.norm(x), build.hidden, sizes.vocabulary, ("logits",))
    declare = helper.make_tensor_value_info
    caches = [f"{number}.{what}" for number in range(sizes.layers) for what in ("key", "value")]
    inputs = [declare(name, TensorProto.INT64, [1, "tokens"]) for name in ("input_ids", "position_ids")]
    inputs.append(declare("attention_mask", TensorProto.INT64, [1, "total"]))
    inputs += [declare(f"past.{name}", floats, [1, sizes.key_heads, "past", sizes.head_size]) for name in caches]
    outputs = [declare(name, floats, None) for name in ("logits", *(f"present.{name}" for name in caches))]
    graph = helper.make_graph(build.nodes, "decoder", inputs, outputs, build.weights)
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def main(file: Path) -> None:
    onnx.save(decoder(Sizes()), file)


if __name__ == "__main__":
    typer.run(main)
