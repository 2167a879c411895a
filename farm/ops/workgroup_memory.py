"""Adds up a shader's workgroup variables."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping

_OPERATORS: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.Mod: operator.mod,
}


def workgroup_bytes(wgsl: str) -> int:
    """A lower bound: a struct, or a length beyond plain arithmetic on constants, counts as nothing."""
    constants = dict(re.findall(r"\b(?:const|alias)\s+(\w+)\s*(?::\s*\w+\s*)?=\s*([^;]+);", wgsl))
    total = 0
    for declared in re.findall(r"var\s*<\s*workgroup\s*>\s*\w+\s*:\s*([^;]+);", wgsl):
        try:
            total += _size(declared.strip(), constants)
        except (KeyError, SyntaxError, ValueError, ZeroDivisionError, RecursionError):
            continue
    return total


def _size(kind: str, constants: Mapping[str, str]) -> int:
    if array := re.fullmatch(r"array\s*<(.+),([^,]+)>", kind, re.DOTALL):
        return _size(array[1].strip(), constants) * _integer(array[2], constants)
    if kind in constants:
        return _size(constants[kind].strip(), constants)
    if not (plain := re.fullmatch(r"(?:vec(\d)|mat(\d)x(\d)|atomic)?\s*<?\s*(\w+?)\s*>?", kind)):
        raise ValueError(kind)
    lanes = math.prod(4 if side == "3" else int(side) for side in plain.groups()[:3] if side)
    scalar = {"f": "f32", "i": "i32", "u": "u32", "h": "f16"}.get(plain[4], constants.get(plain[4], plain[4]))
    return lanes * {"f32": 4, "i32": 4, "u32": 4, "bool": 4, "f16": 2}[scalar]


def _integer(expression: str, constants: Mapping[str, str]) -> int:
    def value(node: ast.expr) -> int:
        match node:
            case ast.Constant(value=int(number)):
                return number
            case ast.Name(id=name):
                return _integer(constants[name], constants)
            case ast.BinOp(left=left, op=op, right=right):
                return _OPERATORS[type(op)](value(left), value(right))
        raise ValueError(expression)

    return value(ast.parse(re.sub(r"\b(\d+)[ui]\b", r"\1", expression.strip()), mode="eval").body)
