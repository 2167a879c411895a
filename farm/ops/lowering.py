"""From an operator's plan to a program for one adapter. Folding and the adapter's limits live here alone."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from farm.model.adapter import Capabilities
from farm.ops.bindings import declare
from farm.ops.blame import KernelError, about, blamed_on
from farm.ops.buffers import Buffers
from farm.ops.directives import F16, directives_for, take_directives
from farm.ops.launching import lower_launch, require_workgroup_memory
from farm.ops.loader import load_operator
from farm.ops.operator import Operator, Problem, Tunables
from farm.ops.plan import Dispatch, ModuleDispatch, Plan, Unsupported, ceil_div, require
from farm.ops.problem import buffers_of
from farm.ops.program import ENTRY_POINT, GENERATED, GUARD, Program, Step, View, bound_bytes
from farm.ops.source import Source
from farm.ops.subgroup_values import SUBGROUP_VALUES, pass_as_parameters
from farm.ops.template import render
from farm.ops.unrolling import unrolled
from farm.ops.wgsl.comments import without_comments
from farm.ops.wgsl.module import Module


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
        buffers = buffers_of(operator, problem)
        for name in [variant] if variant else variants:
            try:
                empty = not any(tensor.size for tensor in buffers.outputs.values())
                with about(variants[name]):
                    plan = Plan([]) if empty else variants[name](problem, gpu, settings)
                    if not isinstance(plan, Plan):
                        raise TypeError(f"a variant returns a Plan, not {type(plan).__name__}")
                    return lower(name, plan, source, buffers, gpu)
            except Unsupported as reason:
                reasons.setdefault(str(reason), []).append(name)
    # The last variant is the most general, so its reason matters most.
    raise Unsupported("; ".join(f"{reason} ({', '.join(names)})" for reason, names in reversed(reasons.items())))


def with_defaults(operator: Operator, tunables: Tunables) -> dict[str, Any]:
    """These tunables, and the first value of each one that they leave out."""
    return {name: values[0] for name, values in operator.tunables.items()} | dict(tunables)


def lower(variant: str, plan: Plan, source: Source, given: Buffers, gpu: Capabilities) -> Program:
    inputs, outputs = dict(given.inputs), dict(given.outputs)
    if clash := {*plan.scratch, *plan.state} & {*inputs, *outputs} or {*plan.scratch} & {*plan.state}:
        raise ValueError(f"two buffers are named {clash.pop()!r}")
    buffers = replace(given, working={**plan.scratch, **plan.state})
    for name, tensor in {**inputs, **outputs, **buffers.working}.items():
        require(
            GUARD + bound_bytes(tensor, guarded=True) <= gpu.max_buffer_bytes,
            f"{name} ({tensor.nbytes} bytes) exceeds the adapter's largest buffer ({gpu.max_buffer_bytes} bytes)",
        )
    steps = []
    for each in plan.dispatches:
        if isinstance(each, ModuleDispatch):
            steps.append(lower_launch(each, source, buffers, gpu))
        elif not isinstance(each, Dispatch):
            raise TypeError(f"a Plan lists what dispatch() and launch() return, not {type(each).__name__}")
        elif each.groups:
            with about(each.place):
                steps.append(_step(each, source, buffers, gpu))
    steps, stand_ins = buffers.with_stand_ins([step for step in steps if all(step.grid)])
    return Program(variant, inputs, outputs, {**plan.scratch, **stand_ins}, plan.state, steps)


def _step(each: Dispatch, source: Source, buffers: Buffers, gpu: Capabilities) -> Step:
    require(
        0 < each.threads <= gpu.max_workgroup_size,
        f"needs workgroups of {each.threads} threads; the adapter allows 1 to {gpu.max_workgroup_size}",
    )
    constants = {"THREADS": each.threads, "GROUPS": each.groups, **each.constants}
    lines, origins = render(source, each.shader, {"SUBGROUPS": gpu.subgroups, **constants})
    literals = {name: _literal(value) for name, value in constants.items()}
    declared_as = {name: f"const {name} = {literal};" for name, literal in literals.items() if literal}
    lines, origins = unrolled(lines, origins, [*declared_as.values()])
    own, written = take_directives("\n".join(lines), origins)
    code = without_comments(own)
    words = set(re.findall(r"\w+", code))

    # Generated code follows the author's, because WGSL lets declarations come in any order.
    generated = ["", *(line for name, line in declared_as.items() if name in words)]
    views: list[View] = []
    for binding in each.bindings:
        buffer, tensor = buffers.find(binding.buffer)
        if binding.writable and buffer in buffers.inputs:
            raise ValueError(f"{each.shader} binds {binding.buffer!r} for writing, but it is an input")
        require(binding.element or tensor.dtype != "int64", f"{buffer} is int64, which WGSL does not have")
        size = bound_bytes(tensor, guarded=buffer not in buffers.inputs)
        declared, windows = declare(replace(binding, buffer=buffer), tensor, size, gpu, len(views), code)
        generated += declared
        views += windows
    require(len(views) <= gpu.max_bindings, f"needs {len(views)} bindings; the adapter allows {gpu.max_bindings}")
    grid = _fold(each.groups, gpu.max_groups_per_dimension)
    whole = code + "\n".join(generated)
    directives = directives_for(set(re.findall(r"\w+", whole)), written, gpu)
    if "workgroup" in words:
        module = Module(whole)
        require_workgroup_memory(module.workgroup_bytes(module.declarations.values()), gpu)

    own, passed = pass_as_parameters(own)
    ending = [*generated, *_entry_point(each, grid, words, passed)]
    made = f"{source.shown(source.find(each.shader) or each.shader)} {GENERATED}"
    origins = [*(written.get(directive, made) for directive in directives), *origins, *[made] * len(ending)]
    added = [F16] if F16 in directives and F16 not in written else []
    hashed = [*added, *lines, *generated, *_entry_point(each, grid, words, ()), ""]
    return Step(each.shader, "\n".join([*directives, own, *ending, ""]), origins, views, grid, "\n".join(hashed))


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


def _entry_point(each: Dispatch, grid: tuple[int, int, int], words: set[str], passed: Sequence[str]) -> list[str]:
    builtins = [name for name in SUBGROUP_VALUES if name in words]
    private = [name for name in builtins if name not in passed]
    parameters = "".join(f", @builtin({name}) own_{name}: u32" for name in builtins)
    group = "id.x" if grid[1:] == (1, 1) else f"id.x + {grid[0]}u * (id.y + {grid[1]}u * id.z)"
    return [
        *(f"var<private> {name}: u32;" for name in private),
        f"@compute @workgroup_size({each.threads})",
        f"fn {ENTRY_POINT}(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32"
        f"{parameters}) {{",
        *(f"    {name} = own_{name};" for name in private),
        f"    let group = {group};",
        *([f"    if group >= {each.groups}u {{ return; }}"] if math.prod(grid) > each.groups else []),
        f"    main({''.join(f'own_{name}, ' for name in passed)}group, thread);",
        "}",
    ]
