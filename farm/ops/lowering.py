"""From an operator's plan to a program for one adapter. Folding and the adapter's limits live here alone."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from farm.model.adapter import Capabilities
from farm.model.tensor import Tensor
from farm.ops.bindings import declare
from farm.ops.loader import KernelError, blamed_on, load_operator
from farm.ops.operator import Operator, Problem, Tunables
from farm.ops.plan import Dispatch, Plan, Unsupported, ceil_div, require
from farm.ops.problem import output_tensors
from farm.ops.program import ENTRY_POINT, GUARD, Program, Step, View, bound_bytes
from farm.ops.source import Source
from farm.ops.template import render, without_comments
from farm.ops.workgroup_memory import workgroup_bytes

_SUBGROUP_BUILTINS = ("subgroup_id", "num_subgroups", "subgroup_size", "subgroup_invocation_id")


def build_program(
    source: Source, problem: Problem, gpu: Capabilities, tunables: Tunables, variant: str | None = None
) -> Program:
    """The named variant's program, or that of the first variant that supports the problem.

    Raises Unsupported with every variant's reason, or KernelError for a mistake in the operator.
    """
    operator = load_operator(source)
    variants = operator.hooks.variants
    if variant is not None and variant not in variants:
        raise KernelError(f"{operator.name} has no variant {variant!r}; it has {', '.join(variants)}")
    settings = with_defaults(operator, tunables)
    reasons: dict[str, list[str]] = {}
    with blamed_on(source):
        outputs = output_tensors(operator, problem)
        for name in [variant] if variant else variants:
            try:
                empty = not any(tensor.size for tensor in outputs.values())
                plan = Plan([]) if empty else variants[name](problem, gpu, settings)
                return lower(name, plan, source, problem.inputs, outputs, gpu)
            except Unsupported as reason:
                reasons.setdefault(str(reason), []).append(name)
    # The last variant is the most general, so its reason matters most.
    raise Unsupported("; ".join(f"{reason} ({', '.join(names)})" for reason, names in reversed(reasons.items())))


def with_defaults(operator: Operator, tunables: Tunables) -> dict[str, Any]:
    """These tunables, and the first value of each one that they leave out."""
    return {name: values[0] for name, values in operator.tunables.items()} | dict(tunables)


def lower(
    variant: str,
    plan: Plan,
    source: Source,
    inputs: Mapping[str, Tensor],
    outputs: Mapping[str, Tensor],
    gpu: Capabilities,
) -> Program:
    if clash := {*plan.scratch, *plan.state} & {*inputs, *outputs} or {*plan.scratch} & {*plan.state}:
        raise ValueError(f"two buffers are named {clash.pop()!r}")
    buffers = {**inputs, **outputs, **plan.scratch, **plan.state}
    for name, tensor in buffers.items():
        require(tensor.dtype != "int64", f"{name} is int64, which WGSL does not have")
        require(
            GUARD + bound_bytes(tensor, guarded=True) <= gpu.max_buffer_bytes,
            f"{name} ({tensor.nbytes} bytes) exceeds the adapter's largest buffer ({gpu.max_buffer_bytes} bytes)",
        )
    steps = [_step(each, source, buffers, set(inputs), gpu) for each in plan.dispatches if each.groups]
    return Program(variant, inputs, outputs, plan.scratch, plan.state, steps)


def _step(each: Dispatch, source: Source, buffers: Mapping[str, Tensor], inputs: set[str], gpu: Capabilities) -> Step:
    require(
        0 < each.threads <= gpu.max_workgroup_size,
        f"needs workgroups of {each.threads} threads; the adapter allows 1 to {gpu.max_workgroup_size}",
    )
    constants = {"THREADS": each.threads, "GROUPS": each.groups, **each.constants}
    lines, origins = render(source, each.shader, {"SUBGROUPS": gpu.subgroups, **constants})
    code = without_comments("\n".join(lines))
    words = set(re.findall(r"\w+", code))
    subgroups = any(re.fullmatch(r"subgroup[A-Z]\w+", word) or word in _SUBGROUP_BUILTINS for word in words)
    require(gpu.subgroups or not subgroups, "needs the subgroup feature, which the adapter lacks")

    # Generated code follows the author's, because WGSL lets declarations come in any order.
    literals = {name: _literal(value) for name, value in constants.items() if name in words}
    generated = ["", *(f"const {name} = {literal};" for name, literal in literals.items() if literal)]
    views: list[View] = []
    for binding in each.bindings:
        if binding.buffer not in buffers or (binding.writable and binding.buffer in inputs):
            raise ValueError(f"{each.shader} binds {binding.buffer!r}, which is not a buffer that it may use that way")
        tensor = buffers[binding.buffer]
        size = bound_bytes(tensor, guarded=binding.buffer not in inputs)
        declared, windows = declare(binding, tensor, size, gpu, len(views), code)
        generated += declared
        views += windows
    require(len(views) <= gpu.max_bindings, f"needs {len(views)} bindings; the adapter allows {gpu.max_bindings}")
    grid = _fold(each.groups, gpu.max_groups_per_dimension)
    generated += _entry_point(each, grid, words)

    lines += generated
    origins += [f"{source.shown(f'{source.name}/{each.shader}')} (generated code)"] * len(generated)
    whole = code + "\n".join(generated)
    if re.search(r"\bf16\b|\bvec[234]h\b", whole):
        require(gpu.f16, "needs the shader-f16 feature, which the adapter lacks")
        if not re.search(r"\benable\s+f16\b", code):
            lines, origins = ["enable f16;", *lines], [origins[-1], *origins]
    if subgroups and not re.search(r"\benable\s+subgroups\b", code):
        lines, origins = ["enable subgroups;", *lines], [origins[-1], *origins]
    # wgpu accepts too much workgroup memory without a word.
    shared = workgroup_bytes(whole)
    require(
        shared <= gpu.max_workgroup_bytes,
        f"needs {shared} bytes of workgroup memory; the adapter has {gpu.max_workgroup_bytes}",
    )
    return Step(each.shader, "\n".join(lines) + "\n", origins, views, grid)


def _literal(value: Any) -> str | None:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, int | np.integer):
        return f"{value}u" if value >= 0 else f"i32({value})"
    return repr(float(value)) if isinstance(value, float | np.floating) else None


def _fold(groups: int, limit: int) -> tuple[int, int, int]:
    """A grid with at least `groups` workgroups, few to spare, and no side over the limit."""
    require(groups <= min(limit**3, 1 << 31), f"needs {groups} workgroups, more than the adapter can dispatch")
    z = ceil_div(groups, limit * limit)
    y = ceil_div(groups, limit * z)
    return ceil_div(groups, y * z), y, z


def _entry_point(each: Dispatch, grid: tuple[int, int, int], words: set[str]) -> list[str]:
    builtins = [name for name in _SUBGROUP_BUILTINS if name in words]
    parameters = "".join(f", @builtin({name}) own_{name}: u32" for name in builtins)
    group = "id.x" if grid[1:] == (1, 1) else f"id.x + {grid[0]}u * (id.y + {grid[1]}u * id.z)"
    return [
        *(f"var<private> {name}: u32;" for name in builtins),
        f"@compute @workgroup_size({each.threads})",
        f"fn {ENTRY_POINT}(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32"
        f"{parameters}) {{",
        *(f"    {name} = own_{name};" for name in builtins),
        f"    let group = {group};",
        *([f"    if group >= {each.groups}u {{ return; }}"] if math.prod(grid) > each.groups else []),
        "    main(group, thread);",
        "}",
    ]
