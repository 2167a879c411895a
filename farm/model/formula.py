"""A metric's formula. It is parsed into a tree, and only the nodes named here have a meaning."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from farm.model.case import Case, canonical_dtype
from farm.model.limits import MAX_FORMULA_LENGTH
from farm.model.spelling import suggestion
from farm.model.tensor import ITEM_BYTES

_ARITHMETIC: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: math.fmod,
    ast.Pow: math.pow,
}
_COMPARISONS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
# By name: the fewest and the most numbers that it takes, and what it does.
_FUNCTIONS: dict[str, tuple[int, float, Callable[..., float]]] = {
    "ceilDiv": (2, 2, lambda a, b: math.ceil(a / b)),
    "pow2ceil": (1, 1, lambda n: 1 << max(0, math.ceil(n) - 1).bit_length()),
    "min": (2, math.inf, min),
    "max": (2, math.inf, max),
}
# Python would read `#` as a comment, and warn on stderr about a backslash or a number that runs into a word.
_FOREIGN = re.compile(
    r"[^\w\s.,+\-*/%()\[\]'\"<>=!]|\b\d[\d.]*+(?![eE][-+]?\d)[a-zA-Z_]|\b\d[\d.]*+[eE][-+]?\d++[a-zA-Z_]"
)
_MEMBER = re.compile(r"\b(args|attrs|shapes|ranks)\s*\.\s*(?=\w)")
_GRAMMAR = (
    "a formula may use numbers, + - * / % **, comparisons, `A if TEST else B`, args.X, attrs.X, ranks.X, shapes.X[i],"
    " numel(), dim(), dtypeBytes(), ceilDiv(), pow2ceil(), min() and max()"
)


class FormulaError(ValueError):
    """The formula has no value. The message says why."""


def evaluate(formula: str | float, case: Case) -> float:
    """A finite count, not below zero."""
    try:
        count = _number(_parse(formula), case) if isinstance(formula, str) else float(formula)
    except ZeroDivisionError:
        raise FormulaError("divides by zero") from None
    except OverflowError:
        count = math.inf
    except (RecursionError, MemoryError):
        raise FormulaError("is nested too deeply") from None
    # No work comes near this, and a rate made from such a count could overflow.
    if not 0 <= count < 1e30:
        raise FormulaError(f"gives {count:g}, which is not a count of bytes or operations")
    return count


def arguments_used(formula: str | float) -> set[str]:
    return set(re.findall(r"\bargs\s*\.\s*(\w+)", str(formula)))


@lru_cache(maxsize=1024)
def _parse(formula: str) -> ast.expr:
    if len(formula) > MAX_FORMULA_LENGTH:
        raise FormulaError(f"has {len(formula):,} characters; the limit is {MAX_FORMULA_LENGTH:,}")
    if foreign := _FOREIGN.search(formula):
        raise FormulaError(f"has {foreign[0]!r} at character {foreign.start() + 1}; {_GRAMMAR}")
    try:
        # The underscore lets a member be called `in` or `lambda`.
        return ast.parse(_MEMBER.sub(r"\1._", " ".join(formula.split())), mode="eval").body
    except SyntaxError as error:
        raise FormulaError(f"{formula!r} is not a formula: {error.msg}") from None


def _number(node: ast.expr, case: Case) -> float:
    value = _value(node, case)
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise FormulaError(f"{_shown(node)} is not a number")
    return float(value)


def _value(node: ast.expr, case: Case) -> object:
    match node:
        case ast.Constant(value=constant):
            return constant
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
            return _number(operand, case) * (-1 if isinstance(sign, ast.USub) else 1)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _ARITHMETIC:
            return _applied(_ARITHMETIC[type(op)], [_number(left, case), _number(right, case)], node)
        case ast.Attribute(value=ast.Name(id="args"), attr=member):
            return _member(node, member, case.args | case.vars)
        case ast.Attribute(value=ast.Name(id="attrs"), attr=member):
            return _member(node, member, case.attrs)
        case ast.Attribute(value=ast.Name(id="shapes" | "ranks" as group), attr=member):
            shapes = {name: spec.shape for name, spec in (case.outputs | case.inputs).items()}
            return _member(node, member, shapes if group == "shapes" else {k: len(v) for k, v in shapes.items()})
        case (
            ast.Subscript(value=whole, slice=position)
            | ast.Call(func=ast.Name(id="dim"), args=[whole, position], keywords=[])
        ):
            shape, index = _shape(whole, case), _number(position, case)
            if not index.is_integer() or not -len(shape) <= index < len(shape):
                raise FormulaError(f"{_shown(whole)} has no axis {index:g}")
            return shape[int(index)]
        case ast.IfExp(test=test, body=then, orelse=otherwise):
            return _value(then if _holds(test, case) else otherwise, case)
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]) if name in _FUNCTIONS:
            fewest, most, function = _FUNCTIONS[name]
            numbers = [_number(each, case) for each in arguments]
            if not fewest <= len(numbers) <= most or any(map(math.isnan, numbers)):
                raise FormulaError(f"{_shown(node)} is undefined")
            return _applied(function, numbers, node)
        case ast.Call(func=ast.Name(id="numel"), args=[argument], keywords=[]):
            return math.prod(_shape(argument, case))
        case ast.Call(func=ast.Name(id="dtypeBytes"), args=[argument], keywords=[]):
            dtype = canonical_dtype(_value(argument, case))
            if not isinstance(dtype, str) or dtype not in ITEM_BYTES:
                raise FormulaError(f"{_shown(argument)} is not a dtype; {suggestion(str(dtype), ITEM_BYTES)}")
            return ITEM_BYTES[dtype]
    raise FormulaError(f"cannot use {_shown(node)}; {_GRAMMAR}")


def _applied(function: Callable[..., float], numbers: list[float], node: ast.expr) -> float:
    try:
        return function(*numbers)
    except ValueError:
        raise FormulaError(f"{_shown(node)} is undefined") from None


def _holds(node: ast.expr, case: Case) -> bool:
    match node:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return not _holds(operand, case)
        case ast.BoolOp(op=joint, values=parts):
            return (all if isinstance(joint, ast.And) else any)(_holds(part, case) for part in parts)
        case ast.Compare(left=left, ops=[op], comparators=[right]) if type(op) in _COMPARISONS:
            read = _value if isinstance(op, ast.Eq | ast.NotEq) else _number
            return _COMPARISONS[type(op)](read(left, case), read(right, case))
    return bool(_value(node, case))


def _member(node: ast.expr, member: str, values: Mapping[str, object]) -> object:
    name = member.removeprefix("_")
    if name not in values:
        raise FormulaError(f"the case has no {_shown(node)}; {suggestion(name, values)}")
    return values[name]


def _shape(node: ast.expr, case: Case) -> list[float]:
    shape = _value(node, case)
    if not isinstance(shape, list | tuple) or any(type(extent) is not int for extent in shape):
        raise FormulaError(f"{_shown(node)} is not a shape")
    return [float(extent) for extent in shape]


def _shown(node: ast.expr) -> str:
    return ast.unparse(node).replace("._", ".")
