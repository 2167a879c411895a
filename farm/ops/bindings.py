"""Generates a shader's binding declarations. A buffer past the binding limit is bound as several windows."""

import re

from farm.model.adapter import Capabilities
from farm.model.tensor import Tensor
from farm.ops.plan import Binding, require
from farm.ops.program import View, storage_slot

_ELEMENT = re.compile(r"(?:vec(?P<lanes>[24])<(?P<vector>[fiu]32|f16)>|(?P<atomic>atomic<[iu]32>)|[fiu]32|f16)")
# WebGPU lets no adapter demand a coarser binding offset.
_OFFSET_ALIGNMENT = 256


def declare(
    binding: Binding, tensor: Tensor, size: int, gpu: Capabilities, first_slot: int, code: str
) -> tuple[list[str], list[View]]:
    """WGSL for one binding of `size` bytes, and the views behind it.

    A shader may index `name[i]` directly, or call `load_name(i)` and `store_name(i, value)`.
    Only the calls work across windows.
    """
    name, limit = binding.name, gpu.max_binding_bytes
    element = binding.element or tensor.wgsl
    kind = _ELEMENT.fullmatch(element)
    if not kind:
        raise ValueError(f"cannot bind {name} as {element!r}: use a scalar, a vec2, a vec4 or an atomic")
    stride = (2 if "f16" in element else 4) * int(kind["lanes"] or 1)
    window = limit // _OFFSET_ALIGNMENT * _OFFSET_ALIGNMENT
    # Guard bytes alone are not worth a window.
    views = [
        View(binding.buffer, offset, min(window, size - offset), storage_slot(slot, binding.writable))
        for slot, offset in enumerate(range(0, max(1, tensor.nbytes), window), first_slot)
    ]
    require(
        len(views) == 1 or not re.search(rf"(?<![\w.]){name}\s*\[|&\s*{name}\b", code),
        f"{binding.buffer} ({tensor.nbytes} bytes) exceeds the adapter's binding limit ({limit} bytes),"
        f" and the shader uses {name} directly instead of load_{name}() and store_{name}()",
    )
    arrays = [name] if len(views) == 1 else [f"{name}_window{n}" for n in range(len(views))]
    access = "read_write" if binding.writable else "read"
    lines = [
        f"@group(0) @binding({first_slot + n}) var<storage, {access}> {array}: array<{element}>;"
        for n, array in enumerate(arrays)
    ]
    value = element.removeprefix("atomic<")[:3] if kind["atomic"] else element
    # Atomics that read, modify and write are atomic everywhere, but polling with them slows a scan by up to 40%.
    load, store = (
        ("atomicOr(&@, 0)", "atomicExchange") if gpu.plain_atomic_access else ("atomicLoad(&@)", "atomicStore")
    )
    # Name, further parameters, return type and the statement, where @ is the element.
    accessors = [
        ("load", "", f" -> {value}", f"return {load};" if kind["atomic"] else "return @;"),
        ("store", f", value: {value}", "", f"{store}(&@, value);" if kind["atomic"] else "@ = value;"),
        ("store_lane", f", lane: u32, value: {kind['vector']}", "", "@[lane] = value;"),
        ("and", f", value: {value}", "", "atomicAnd(&@, value);"),
        ("or", f", value: {value}", "", "atomicOr(&@, value);"),
    ]
    for verb, parameters, returns, statement in accessors:
        if re.search(rf"\b{verb}_{name}\(", code):
            body = _by_window(statement, arrays, window // stride)
            lines.append(f"fn {verb}_{name}(i: u32{parameters}){returns} {{ {body} }}")
    return lines, views


def _by_window(statement: str, arrays: list[str], length: int) -> str:
    if len(arrays) == 1:
        return statement.replace("@", f"{arrays[0]}[i]")
    branches = [f"{{ {statement.replace('@', f'{array}[i - {n * length}u]')} }}" for n, array in enumerate(arrays)]
    tests = [f"if i < {(n + 1) * length}u " for n in range(len(arrays) - 1)]
    return " else ".join(test + branch for test, branch in zip([*tests, ""], branches, strict=True))
