"""How a shader reaches its tensors. tensors.wgsl turns each Access into functions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from farm import ops

from .layout import Axis, merged


@dataclass(frozen=True)
class Access:
    buffer: str
    tensor: ops.Tensor
    writes: bool
    # The shader promises that its four places always follow one another, from a multiple of four.
    aligned: bool
    # Elements come and go as their bits in a u32, and not as numbers.
    bits: bool = False
    # Of a view, with its first element's place.
    axes: Sequence[Axis] = ()
    offset: int = 0
    # Or else a lone float16's bits may be stored as a number, which is quicker but can change a NaN or a subnormal.
    exact: bool = True

    @property
    def half(self) -> bool:
        return self.tensor.dtype == "float16"

    @property
    def scalar(self) -> str:
        """What the shader sees of an element."""
        return "u32" if self.bits else "f32" if self.half else self.tensor.wgsl

    def element(self, gpu: ops.Capabilities) -> str:
        """Of the binding. Pairs of float16 are unpacked from words, so that no adapter needs shader-f16."""
        if not self.half:
            return f"vec4<{self.scalar}>" if self.aligned else self.scalar
        if self.aligned:
            return "vec2<u32>"
        if gpu.f16 and not (self.bits and self.exact):
            return "f16"
        return "atomic<u32>" if self.writes else "u32"


def reads(buffer: str, tensor: ops.Tensor, *, aligned: bool, bits: bool = False) -> Access:
    return Access(buffer, tensor, False, aligned, bits)


def writes(buffer: str, tensor: ops.Tensor, *, aligned: bool, bits: bool = False, exact: bool = True) -> Access:
    return Access(buffer, tensor, True, aligned, bits, exact=exact)


def views(buffer: str, tensor: ops.Tensor, axes: Iterable[Axis], offset: int = 0, *, bits: bool = False) -> Access:
    *outer, run = view = merged(axes)
    whole_runs = not outer or (run.length % 4 == 0 and all(axis.stride % 4 == 0 for axis in outer))
    return Access(buffer, tensor, False, run.stride == 1 and whole_runs and offset % 4 == 0, bits, view, offset)


def dispatch(
    shader: str,
    gpu: ops.Capabilities,
    tensors: Mapping[str, Access],
    *,
    groups: int,
    threads: int,
    others: Sequence[ops.Binding] = (),
    **constants: Any,
) -> ops.Dispatch:
    """A dispatch of a shader that includes tensors.wgsl. `tensors` is by the shader's names."""
    bindings = [
        (ops.write if each.writes else ops.read)(each.buffer, each.element(gpu), name=f"{name}_buffer")
        for name, each in tensors.items()
    ]
    return ops.dispatch(
        shader, [*bindings, *others], groups=groups, threads=threads, tensors=tensors, gpu=gpu, **constants
    )
