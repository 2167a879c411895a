"""Lowers a `launch`: fits a plan's buffers and values to what a whole WGSL module declares."""

import math
import operator
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from farm.model.adapter import Capabilities
from farm.model.spelling import suggestion
from farm.model.tensor import Tensor
from farm.ops.blame import KernelError, Mistake
from farm.ops.buffers import Buffers
from farm.ops.directives import SUBGROUPS, directives_for, take_directives
from farm.ops.plan import ModuleDispatch, ceil_div, require
from farm.ops.program import GENERATED, PADDING, Fixed, Slot, Step, View, bound_bytes, storage_slot
from farm.ops.source import Source
from farm.ops.wgsl.comments import without_comments
from farm.ops.wgsl.constants import Unreadable
from farm.ops.wgsl.declarations import Declaration, used_by
from farm.ops.wgsl.layout import Misfit, Type, packed, scalar
from farm.ops.wgsl.module import Module

# What every adapter allows. The farm asks for no more.
_MAX_GROUPS = 4
_MAX_UNIFORM_BYTES = 64 << 10
_MAX_WORKGROUP_DEPTH = 64
_LENGTH_OF = re.compile(r"\barrayLength\s*\(\s*(?:&\s*\(?\s*(\w+))?")


def lower_launch(each: ModuleDispatch, source: Source, buffers: Buffers, gpu: Capabilities) -> Step:
    if (path := source.find(each.shader)) is None:
        shaders = [name.removeprefix(f"{source.home}/") for name in source.files if name.endswith(".wgsl")]
        raise KernelError(f"{each.place}: there is no shader {each.shader!r} ({suggestion(each.shader, shaders)})")
    wgsl, shown = source.files[path], source.shown(path)
    try:
        return _step(each, wgsl, shown, buffers, gpu)
    except (Misfit, Unreadable) as cause:
        module = Module(wgsl)
        declared = [f"@compute fn {name}" for name in module.entry_points]
        declared += map(module.spelt, module.of_kind("storage", "uniform", "override").values())
        raise KernelError(f"{each.place}: {cause}. {shown} declares: {'; '.join(declared) or 'nothing'}") from None


def _step(each: ModuleDispatch, wgsl: str, shown: str, buffers: Buffers, gpu: Capabilities) -> Step:
    plain = Module(wgsl)
    entry = _entry_point(each.entry, plain.entry_points)
    used = used_by(entry, plain.declarations)
    overrides = _overrides(each.overrides, plain, used)
    module = Module(wgsl, overrides)
    views = list(_views(each, module, used, buffers, gpu))
    fixed = list(_fixed(each, module, used))
    _check_slots([*(view.slot for view in views), *(one.slot for one in fixed)], views, gpu)
    grid = _grid(each.grid)
    _require_limits(module, entry, used, grid, gpu)

    origins = [f"{shown}:{number}" for number in range(1, wgsl.count("\n") + 2)]
    _, written = take_directives(wgsl, origins)
    # A directive that the module has stays, so the adapter must have its feature even if nothing uses it.
    words = {*re.findall(r"\w+", without_comments(wgsl)), *(["subgroupAdd"] if SUBGROUPS in written else [])}
    added = [directive for directive in directives_for(words, written, gpu) if directive not in written]
    # An error with no line, such as one about the pipeline as a whole, goes to the last.
    origins = [*[f"{shown} {GENERATED}"] * len(added), *origins[:-1], origins[-1] if wgsl[-1:] != "\n" else each.place]
    declared = plain.of_kind("override")
    keys = {
        name: str(plain.number(declared[name], "id")) if "id" in declared[name].attributes else name
        for name in overrides
    }
    constants = tuple(sorted((keys[name], float(value)) for name, value in overrides.items()))
    return Step(each.shader, "\n".join([*added, wgsl]), origins, views, grid, "", entry, constants, fixed)


def _entry_point(name: str | None, known: Sequence[str]) -> str:
    if name is None and len(known) != 1:
        raise Misfit(f"the shader has {len(known)} compute entry points, so `entry` has to name one")
    if name is not None and name not in known:
        raise Misfit(f"there is no compute entry point {name!r}")
    return name or known[0]


def _overrides(given: Mapping[str, Any], module: Module, used: Sequence[Declaration]) -> dict[str, Any]:
    declared = module.of_kind("override")
    _require_declared(given, declared, "overrides")
    for each in used:
        if each.kind == "override" and not each.value and each.name not in given:
            raise Misfit(f"{each.name} has no default, so `overrides` has to give it")
    values = {name: scalar(module.type_of_override(declared[name]), value, name) for name, value in given.items()}
    if endless := [name for name, value in values.items() if not math.isfinite(value)]:
        raise Misfit(f"{endless[0]} is an override, which has to be finite")
    return values


def _views(
    each: ModuleDispatch, module: Module, used: Sequence[Declaration], buffers: Buffers, gpu: Capabilities
) -> Iterator[View]:
    variables = module.of_kind("storage", "uniform")
    _require_declared(each.bind, variables, "bind")
    for one in used:
        if one.kind == "storage" and one.name not in each.bind and one.name not in each.uniforms:
            raise Misfit(f"the entry point uses {one.name}, so `bind` has to give it a buffer")
    measured = {name for one in used for name in _LENGTH_OF.findall(one.rest)}
    for name, wanted in each.bind.items():
        try:
            buffer, tensor = buffers.find(wanted)
        except Mistake as cause:
            raise Misfit(f"`bind` gives {name} a buffer, but {cause}") from None
        kind, slot = module.type_of(variables[name]), _slot(module, variables[name])
        if buffer in buffers.absent and buffer not in buffers.working:
            yield View(buffer, 0, max(kind.stride, ceil_div(tensor.nbytes, 4) * 4), slot)
            continue
        _check_type(name, kind, buffer, tensor)
        size = bound_bytes(tensor, guarded=buffer not in buffers.inputs)
        # A shader that asks for an array's length must not be told of the padding and the guard.
        if name in measured or measured - variables.keys() or slot.type == "uniform":
            size = min(size, _own_bytes(kind, tensor))
        limit = _MAX_UNIFORM_BYTES if slot.type == "uniform" else gpu.max_binding_bytes // 4 * 4
        require(
            min(size, tensor.nbytes) <= limit,
            f"{buffer} ({tensor.nbytes} bytes) exceeds the adapter's binding limit ({limit} bytes)",
        )
        require(
            kind.size <= size, f"{name} is {kind.name}, which needs {kind.size} bytes; {buffer} has {tensor.nbytes}"
        )
        yield View(buffer, 0, min(size, limit), slot)


def _check_type(name: str, kind: Type, buffer: str, tensor: Tensor) -> None:
    """A u32 may hold the bits of anything."""
    fitting = {tensor.wgsl, "u32", *([] if tensor.dtype.startswith("float") else ["i32"])}
    if kind.scalars.isdisjoint(fitting):
        raise Misfit(f"{name} is {kind.name}, but {buffer} is {tensor.dtype}")


def _own_bytes(kind: Type, tensor: Tensor) -> int:
    """Enough for the whole elements that hold the tensor, and at least one."""
    start = 0
    while kind.members:
        offset, kind = list(kind.members.values())[-1]
        start += offset
    stride = kind.element.stride if kind.element and not kind.count else kind.size
    elements = 1 if kind.count else max(1, ceil_div(tensor.nbytes - start, stride))
    return ceil_div(start + elements * stride, 4) * 4


def _fixed(each: ModuleDispatch, module: Module, used: Sequence[Declaration]) -> Iterator[Fixed]:
    variables = {name: one for name, one in module.of_kind("storage", "uniform").items() if not one.writable}
    _require_declared(each.uniforms, variables, "uniforms")
    if both := each.uniforms.keys() & each.bind.keys():
        raise Misfit(f"{min(both)} is in both `bind` and `uniforms`")
    zeroed = [one.name for one in used if one.kind == "uniform" and one.name not in each.bind]
    for name in dict.fromkeys([*each.uniforms, *zeroed]):
        kind = module.type_of(variables[name])
        require(kind.size <= _MAX_UNIFORM_BYTES, f"{name} takes {kind.size} bytes; the limit is {_MAX_UNIFORM_BYTES}")
        content = packed(kind, each.uniforms[name], name) if name in each.uniforms else bytes(kind.size)
        whole = PADDING if variables[name].kind == "uniform" else 4
        yield Fixed(content + bytes(-len(content) % whole), _slot(module, variables[name]))


def _slot(module: Module, variable: Declaration) -> Slot:
    group, binding = module.number(variable, "group"), module.number(variable, "binding")
    return (
        Slot(group, binding, "uniform")
        if variable.kind == "uniform"
        else storage_slot(binding, variable.writable, group)
    )


def _check_slots(slots: Sequence[Slot], views: Sequence[View], gpu: Capabilities) -> None:
    places = [slot[:2] for slot in slots]
    for group, binding in places:
        if places.count((group, binding)) > 1:
            raise Misfit(f"two variables at @group({group}) @binding({binding}) are given; leave out the unused one")
        require(group < _MAX_GROUPS, f"needs @group({group}); WebGPU promises {_MAX_GROUPS} groups")
    for view in views:
        if view.writable and [other.buffer for other in views].count(view.buffer) > 1:
            raise Misfit(f"{view.buffer} is bound twice, which WebGPU allows only if neither variable is read_write")
    storage = sum(slot.type != "uniform" for slot in slots)
    require(storage <= gpu.max_bindings, f"needs {storage} bindings; the adapter allows {gpu.max_bindings}")


def _grid(given: Any) -> tuple[int, int, int]:
    with suppress(TypeError):
        sides = [operator.index(side) for side in (given if isinstance(given, list | tuple) else [given])]
        if 1 <= len(sides) <= 3 and min(sides) >= 0:
            x, y, z = [*sides, 1, 1][:3]
            return x, y, z
    raise Misfit(f"`grid` takes one to three counts of workgroups, not {given!r}")


def _require_limits(
    module: Module, entry: str, used: Sequence[Declaration], grid: Sequence[int], gpu: Capabilities
) -> None:
    most = gpu.max_groups_per_dimension
    require(max(grid) <= most, f"needs {max(grid)} workgroups along one side of its grid; the adapter allows {most}")
    with suppress(Unreadable):
        size = module.workgroup_size(entry)
        require(
            math.prod(size) <= gpu.max_workgroup_size and size[2] <= _MAX_WORKGROUP_DEPTH,
            f"needs workgroups of {' × '.join(map(str, size))} threads;"
            f" the adapter allows {gpu.max_workgroup_size} in all, and {_MAX_WORKGROUP_DEPTH} along z",
        )
    require_workgroup_memory(module.workgroup_bytes(used), gpu)


def require_workgroup_memory(shared: int, gpu: Capabilities) -> None:
    """wgpu accepts too much without a word."""
    require(
        shared <= gpu.max_workgroup_bytes,
        f"needs {shared} bytes of workgroup memory; the adapter has {gpu.max_workgroup_bytes}",
    )


def _require_declared(given: Mapping[str, Any], declared: Mapping[str, Declaration], argument: str) -> None:
    for name in given:
        if name not in declared:
            raise Misfit(f"`{argument}` cannot set {name!r} ({suggestion(str(name), declared)})")
