"""Writes the op.py and the cases round a shader that exists already. What the shader does not say is guessed."""

import json
import re
from contextlib import suppress
from itertools import product
from pathlib import Path
from string import Template
from typing import Any

from farm.cases.locations import BENCH
from farm.cases.writer import case_file_text
from farm.model.case import Case
from farm.model.errors import InputError
from farm.model.spelling import suggestion
from farm.ops.blame import Mistake
from farm.ops.operator import Invalid, Operator
from farm.ops.problem import output_tensors, pose
from farm.ops.wgsl.constants import Unreadable
from farm.ops.wgsl.declarations import Declaration, used_by
from farm.ops.wgsl.module import Module

STARTER = Path(__file__).parent / "starter"
_DTYPES = {"f32": "float32", "f16": "float16", "i32": "int32", "u32": "uint32"}
# What a uniform's field usually means, by its name.
_MEANINGS = {
    "rows": r"(n|num)?_?rows|height",
    "cols": r"(n|num)?_?col(umn)?s|width|row_?(size|len(gth)?)",
    "count": r"n|ne|(n|num|total)_?el(em(ent)?s?)?|(element_?)?count|size|len(gth)?|total",
}
# The shapes that a first case may have, and beside each an awkward one.
_SHAPES = (([512, 1024], [33, 77]), ([512, 512], [33, 33]), ([1, 32, 64, 64], [2, 3, 9, 7]))


def wrapping_files(name: str, shader: Path, entry: str | None, is_built_in: bool) -> tuple[str, dict[str, bytes]]:
    """The operator's own name, and its folder's files."""
    try:
        content = shader.read_bytes()
        module = Module(content.decode("utf-8-sig"))
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"{shader}: cannot be read as UTF-8 text: {getattr(error, 'strerror', error)}") from error
    entry, operator = _entry_point(module, shader, entry), None
    with suppress(Mistake):
        operator = Operator.like(name)
        name = operator.name
    file = (re.sub(r"[^\w-]", "_", shader.stem) or "shader") + ".wgsl"
    try:
        storage = [each for each in used_by(entry, module.declarations) if each.kind == "storage"]
        # A struct of a fixed size holds parameters, and no tensor.
        buffers = sorted(
            (each for each in storage if each.writable or _holds_array(module, each)), key=lambda each: each.writable
        )
        if len(buffers) < 2 or not buffers[-1].writable:
            raise InputError(f"{shader}: {entry} needs a storage variable to read, and another to write")
        bind = _bindings(buffers, operator)
        dtype = _DTYPES.get(min(module.type_of(buffers[0]).scalars), "float32")
        arguments = _arguments(module, entry, bind, operator)
    except Unreadable as cause:
        raise InputError(f"{shader}: {cause}") from None
    *inputs, output = bind.values()
    words = {"name": name, "shader": file, "dtype": dtype, "arguments": arguments}
    words |= {key: json.dumps(value) for key, value in (("first", inputs[0]), ("last", output), ("inputs", inputs))}
    parts = ("like.py.in" if operator else "own.py.in", "launch.py.in")
    python = "".join(Template((STARTER / part).read_text(encoding="utf-8")).substitute(words) for part in parts)
    files = {"op.py": python.encode(), file: content}
    if not is_built_in and (cases := _cases(operator, inputs, output, dtype)):
        files[BENCH] = case_file_text(name, cases).encode()
    return name, files


def _entry_point(module: Module, shader: Path, entry: str | None) -> str:
    known = module.entry_points
    if not known:
        raise InputError(f"{shader}: has no @compute function; --shader takes a whole WGSL module")
    if entry is None and len(known) > 1:
        raise InputError(f"{shader}: has the entry points {', '.join(known)}; choose one with --entry")
    if entry is not None and entry not in known:
        raise InputError(f"{shader}: has no entry point {entry!r}; {suggestion(entry, known)}")
    return entry or known[0]


def _holds_array(module: Module, variable: Declaration) -> bool:
    kind = module.type_of(variable)
    return not kind.members or any(member.element and not member.count for _, member in kind.members.values())


def _bindings(variables: list[Declaration], operator: Operator | None) -> dict[str, str]:
    """Inputs first and then outputs. A variable takes the tensor of its own name, or else the next in order."""
    if operator is None:
        return {each.name: each.name for each in variables}
    signature = operator.signature
    # Some shaders declare every variable as read_write.
    required = sum(name not in signature.marks for name in operator.inputs)
    split = min(len(variables) - 1, max(required, sum(not each.writable for each in variables)))
    bind: dict[str, str] = {}
    for own, tensors in ((variables[:split], operator.inputs), (variables[split:], operator.outputs)):
        named = {each.name: name for each in own if (name := signature.own_name(each.name)) in tensors}
        free = [name for name in tensors if name not in named.values() and signature.marks.get(name) != "*"]
        bind |= {each.name: named.get(each.name) or (free.pop(0) if free else each.name) for each in own}
    return bind


def _arguments(module: Module, entry: str, bind: dict[str, str], operator: Operator | None) -> str:
    """The lines of the call of `launch`."""
    used = used_by(entry, module.declarations)
    attrs = [name for name, default in (operator.attrs if operator else {}).items() if isinstance(default, int | float)]

    def meaning(field: str) -> str | None:
        same = (
            f"p.attrs[{json.dumps(name)}]"
            for name in attrs
            if name.casefold().startswith(field.casefold()) and field[2:]
        )
        usual = (word for word, names in _MEANINGS.items() if re.fullmatch(names, field, re.IGNORECASE))
        return next(usual, None) or next(same, None)

    uniforms, unknown = {}, []
    for each in (each for each in used if each.kind in ("uniform", "storage") and each.name not in bind):
        kind = module.type_of(each)
        fields = {name: member for name, (_, member) in kind.members.items()} or {each.name: kind}
        known = {name: word for name, t in fields.items() if not (t.element or t.members) and (word := meaning(name))}
        unknown += [name for name in fields if name not in known and "pad" not in name.lower()]
        uniforms[each.name] = _literal(known) if kind.members else known.get(each.name, "[]" if kind.element else "0")
    overrides = {each.name: "1" for each in used if each.kind == "override" and not each.value}
    x, y, _ = Module(module.wgsl, dict.fromkeys(overrides, 1)).workgroup_size(entry)
    arguments = {
        "entry": json.dumps(entry),
        "grid": f"(ceil_div(cols, {x}), ceil_div(rows, {y}))" if y > 1 else f"ceil_div(count, {x})",
        "bind": json.dumps(bind),
        **{key: _literal(values) for key, values in (("overrides", overrides), ("uniforms", uniforms)) if values},
    }
    lines = [f"{key}={value}," for key, value in arguments.items()]
    if unknown:
        lines.append(f"# Left at zero: {', '.join(unknown)}")
    return "".join(f"        {line}\n" for line in lines)


def _literal(values: dict[str, str]) -> str:
    return "{" + ", ".join(f"{json.dumps(name)}: {value}" for name, value in values.items()) + "}"


def _cases(operator: Operator | None, names: list[str], output: str, dtype: str) -> list[Case]:
    """With the first shapes that the operator takes. There are none if it needs more, such as an attribute."""
    if operator:
        # The launch is where the author is told of a variable that fits no tensor.
        has_any = operator.signature.variadic("inputs")
        names = [name for name in names if name in operator.inputs or (has_any and name not in operator.outputs)]
    if not names:
        return []
    first, *others = names

    def case(shape: list[int], others_shape: list[int]) -> Case:
        inputs = {
            first: {"dtype": dtype, "shape": shape},
            **{n: {"dtype": dtype, "shape": others_shape} for n in others},
        }
        entry: dict[str, Any] = {
            "name": "x".join(map(str, shape)),
            "inputs": inputs,
            "outputs": {output: inputs[first]},
        }
        if operator:
            made = output_tensors(operator, pose(operator, Case.model_validate(entry)))
            entry["outputs"] = {name: {"dtype": each.dtype, "shape": each.shape} for name, each in made.items()}
        return Case.model_validate(entry)

    # Further inputs that are not interchangeable with the first, such as a scale, often have a value for each column.
    by_column = bool(operator) and any(name.lower() in ("scale", "slope") for name in others)
    for shapes, vectors in product(_SHAPES, (by_column, not by_column)):
        with suppress(Invalid):
            return [case(shape, shape[-1:] if vectors else shape) for shape in shapes]
    return []
