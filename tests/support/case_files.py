"""Small case files, and what the reader makes of them."""

import json

import pytest

from farm.cases.selection import select_cases
from farm.model.errors import InputError
from farm.ops.folders import find_sources


def tensor(*shape, dtype="float32", **fields):
    return {"dtype": dtype, "shape": list(shape), **fields}


def cumsum(name="rows", **fields):
    return {"name": name, "args": {"axis": 1}, "inputs": {"x": tensor(2, 3)}, "outputs": {"y": tensor(2, 3)}, **fields}


def write_cases(path, *cases, op="CumSum", **fields):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({**({"op": op} if op else {}), **fields, "cases": cases}, indent=1))
    return path


def select(*paths, kernels=None, **options):
    return select_cases(find_sources(kernels), paths, kernels=[kernels] if kernels else [], **options)


def refusal(*paths, **options):
    with pytest.raises(InputError) as caught:
        select(*paths, **options)
    return str(caught.value)
