"""Gives a model's open dimensions the sizes that --dim names."""

from collections.abc import Sequence

import onnx

from farm.model.errors import InputError
from farm.model.limits import MAX_TENSOR_BYTES
from farm.model.spelling import suggestion


def fix_dimensions(graph: onnx.GraphProto, settings: Sequence[str]) -> dict[str, int]:
    """Edits the graph, and returns the sizes by their full names. A setting is NAME=SIZE; a unique prefix will do."""
    for value in graph.input:
        for axis, dim in enumerate(value.type.tensor_type.shape.dim):
            if not dim.dim_param and (not dim.HasField("dim_value") or dim.dim_value < 0):
                dim.dim_param = f"{value.name}:{axis}"
    names = list(dict.fromkeys(d.dim_param for v in graph.input for d in v.type.tensor_type.shape.dim if d.dim_param))
    sizes: dict[str, int] = {}
    for setting in settings:
        name, size = _parse(setting, names)
        if sizes.setdefault(name, size) != size:
            raise InputError(f"--dim {setting}: {name} is given twice")
    if missing := [name for name in names if name not in sizes]:
        raise InputError(f"the model leaves sizes open; add {' '.join(f'--dim {name}=N' for name in missing)}")
    for value in (*graph.input, *graph.value_info, *graph.output):
        for dim in value.type.tensor_type.shape.dim:
            if dim.dim_param in sizes:
                dim.dim_value = sizes[dim.dim_param]
    return sizes


def _parse(setting: str, names: Sequence[str]) -> tuple[str, int]:
    given, _, size = (part.strip() for part in setting.rpartition("="))
    if not (given and size.isdecimal() and len(size) < 20 and int(size) <= MAX_TENSOR_BYTES):
        raise InputError(f"--dim {setting}: should be NAME=SIZE, with a size that a tensor can have, such as batch=1")
    matches = [given] if given in names else [name for name in names if name.startswith(given)]
    if len(matches) > 1:
        raise InputError(f"--dim {setting}: could mean {' or '.join(matches)}")
    if not matches:
        raise InputError(f"--dim {setting}: the model has no such open dimension; {suggestion(given, names)}")
    return matches[0], int(size)
