"""ONNX's own tests of an operator, as cases."""

import importlib
from pathlib import Path
from typing import Any

import numpy as np
from onnx.backend.test.case import node as node_tests

from farm.cases.reader import ReadFile, read_entries
from farm.model.tensor import ITEM_BYTES
from farm.ops.loader import load_operator
from farm.ops.onnx_operator import plain_attribute
from farm.ops.onnx_schemas import onnx_schemas
from farm.ops.operator import Operator
from farm.ops.signature import ROLES, Role
from farm.ops.source import Source

_MAX_VALUES = 1 << 18


def read_node_tests(source: Source) -> ReadFile:
    """Those that fit WGSL's types and the operator's latest version."""
    operator = load_operator(source)
    entries = [entry for test in node_tests_of(source.name) if (entry := _entry(operator, test))]
    read_file = read_entries(Path("ONNX's node tests"), entries, source)
    flawed = {flaw.case for flaw in read_file.flaws}
    read_file.cases, read_file.flaws = [case for case in read_file.cases if case.name not in flawed], []
    return read_file


def node_tests_of(op: str) -> list[Any]:
    # Importing a module registers its tests. ONNX's own collector would build those of every operator.
    for path in sorted(Path(node_tests.__file__).parent.glob("[!_]*.py")):
        if f'"{op}"' in path.read_text(encoding="utf-8"):
            # Some make their infinities by dividing by zero.
            with np.errstate(all="ignore"):
                importlib.import_module(f"{node_tests.__name__}.{path.stem}")
    tests = [each for each in node_tests._NodeTestCases if [node.op_type for node in each.model.graph.node] == [op]]
    return [test for test in tests if "_expanded" not in test.name]


def named_values(operator: Operator, test: Any, role: Role) -> dict[str, Any]:
    """A test's inputs or its stored outputs, by ONNX's names."""
    names, values = getattr(test.model.graph.node[0], role.removesuffix("s")), test.data_sets[0][ROLES.index(role)]
    own = [each.name for each in getattr(onnx_schemas()[operator.name], role)]
    if operator.signature.variadic(role):
        own[-1:] = [f"{own[-1]}_{n}" for n in range(len(names))]
    return dict(zip([name for name, given in zip(own, names, strict=False) if given], values, strict=False))


def _entry(operator: Operator, test: Any) -> dict[str, Any] | None:
    [node] = test.model.graph.node
    entry = {"name": test.name, "attrs": {each.name: plain_attribute(each) for each in node.attribute}}
    for role in ROLES:
        entry[role] = {}
        for name, each in named_values(operator, test, role).items():
            if not (spec := _spec(each, name in operator.parameters)):
                return None
            # The reference works in more precision than the test's own answer.
            entry[role][name] = spec if role == "inputs" else {"dtype": spec["dtype"], "shape": spec["shape"]}
    return entry


def _spec(given: Any, is_parameter: bool) -> dict[str, Any] | None:
    if not isinstance(given, np.ndarray | np.generic) or given.size > _MAX_VALUES:
        return None
    dtype = {} if is_parameter else {"int64": "int32", "uint64": "uint32", "float64": "float32"}
    if (name := dtype.get(given.dtype.name, given.dtype.name)) not in ITEM_BYTES:
        return None
    special = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
    data = [special.get(str(value), value) for value in given.ravel().tolist()]
    return {"dtype": name, "shape": list(given.shape), "data": data}
