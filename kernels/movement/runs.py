"""Binds tensors for runs.wgsl. Unlike tensors.wgsl it stores a lone float16 without atomics, so it needs shader-f16."""

from typing import Any

from farm import ops

from .units import multiples


def widest(*spans: int, limit: int = 4) -> int:
    """The most lanes of a vector that divide all of these."""
    return next(lanes for lanes in (4, 2, 1) if lanes <= limit and multiples(lanes, spans))


def move_runs(shader: str, source: str, sink: str, itemsize: int, load: int, store: int, **constants: Any) -> ops.Plan:
    element = "f16" if itemsize == 2 else "u32"
    loaded, stored = (element if lanes == 1 else f"vec{lanes}<{element}>" for lanes in (load, store))
    bindings = [ops.read(source, loaded, name="source"), ops.write(sink, stored, name="sink")]
    return ops.Plan([ops.dispatch(shader, bindings, element=element, LOAD=load, STORE=store, **constants)])
