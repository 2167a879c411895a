"""Gives a model's open dimensions the sizes that --dim names."""

import shlex
from collections.abc import Sequence

import onnx

from farm.model.errors import InputError
from farm.model.limits import MAX_TENSOR_BYTES
from farm.model.spelling import suggestion


def fix_dimensions(graphs: Sequence[onnx.GraphProto], settings: Sequence[str]) -> list[dict[str, int]]:
    """Edits the graphs, and returns each one's sizes by their full names.

    A setting is NAME=SIZE. A prefix will do for a name, if it fits at most one in each graph.
    """
    names = list(map(_open_names, graphs))
    sizes: list[dict[str, int]] = [{} for _ in graphs]
    for setting in settings:
        given, size = _parse(setting)
        matches = [[given] if given in own else [name for name in own if name.startswith(given)] for own in names]
        if not any(matches):
            hint = suggestion(given, list(dict.fromkeys(name for own in names for name in own)))
            raise InputError(f"--dim {setting}: the model has no such open dimension; {hint}")
        for found, own in zip(matches, sizes, strict=True):
            if len(found) > 1:
                raise InputError(f"--dim {setting}: could mean {' or '.join(found)}")
            if found and own.setdefault(found[0], size) != size:
                raise InputError(f"--dim {setting}: {found[0]} is given twice")
    missing = [name for own, known in zip(names, sizes, strict=True) for name in own if name not in known]
    if flags := [shlex.join(["--dim", f"{name}=N"]) for name in dict.fromkeys(missing)]:
        raise InputError(f"the model leaves sizes open; add {' '.join(flags)}")
    for graph, own in zip(graphs, sizes, strict=True):
        for value in (*graph.input, *graph.value_info, *graph.output):
            for dim in value.type.tensor_type.shape.dim:
                if dim.dim_param in own:
                    dim.dim_value = own[dim.dim_param]
    return [{name: known[name] for name in own} for own, known in zip(names, sizes, strict=True)]


def _open_names(graph: onnx.GraphProto) -> list[str]:
    """An open dimension that has no name is given one."""
    for value in graph.input:
        for axis, dim in enumerate(value.type.tensor_type.shape.dim):
            if not dim.dim_param and (not dim.HasField("dim_value") or dim.dim_value < 0):
                dim.dim_param = f"{value.name}:{axis}"
    return list(dict.fromkeys(d.dim_param for v in graph.input for d in v.type.tensor_type.shape.dim if d.dim_param))


def _parse(setting: str) -> tuple[str, int]:
    given, _, size = (part.strip() for part in setting.rpartition("="))
    if not (given and size.isdecimal() and len(size) < 20 and int(size) <= MAX_TENSOR_BYTES):
        raise InputError(f"--dim {setting}: should be NAME=SIZE, with a size that a tensor can have, such as batch=1")
    return given, int(size)
