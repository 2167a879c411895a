"""Works out the constant expressions that size a module's arrays and workgroups."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

from farm.ops.wgsl.declarations import Declaration

_TOKEN = re.compile(
    r"(?P<hex>0[xX][0-9a-fA-F]+)[iu]?|(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?P<suffix>[iufh]?)"
    r"|(?P<vector>vec[234])(?:[iufh]|\s*<\s*\w+\s*>)?(?=\s*\()|(?P<name>\w+)|&&|\|\||!(?!=)"
)
_WORDS = {"&&": " and ", "||": " or ", "!": " not ", "true": "True", "false": "False"}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda a, b: int(a / b) if isinstance(a + b, int) else a / b,
    ast.Mod: lambda a, b: type(a + b)(math.fmod(a, b)),
    ast.LShift: lambda a, b: a << b % 64,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.USub: operator.neg,
    ast.Not: operator.not_,
    ast.Invert: operator.invert,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("u32", "i32"), int),
    **dict.fromkeys(("f32", "f16"), float),
    **{f"vec{lanes}": lambda *parts: parts * 4 for lanes in (2, 3, 4)},
    **{function.__name__: function for function in (bool, min, max, abs, math.ceil, math.floor)},
    "countTrailingZeros": lambda value: (value & -value).bit_length() - 1 if value else 32,
    "select": lambda otherwise, then, test: then if test else otherwise,
    "clamp": lambda value, low, high: min(max(value, low), high),
}


class Unreadable(Exception):
    """A part of the module that only a compiler could work out, if it is WGSL at all."""


class Constants:
    def __init__(self, declarations: Mapping[str, Declaration], overrides: Mapping[str, Any]) -> None:
        self._declarations = declarations
        self._known = dict(overrides)

    def value(self, expression: str) -> Any:
        try:
            return self._value(
                ast.parse(_TOKEN.sub(_in_python, " ".join(expression.split())).strip(), mode="eval").body
            )
        except (SyntaxError, ArithmeticError, LookupError, TypeError, ValueError, RecursionError):
            raise Unreadable(f"the farm cannot work out `{expression}`") from None

    def integer(self, expression: str) -> int:
        if not isinstance(value := self.value(expression), int) or value < 0:
            raise Unreadable(f"`{expression}` is no count")
        return value

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=constant):
                return constant
            case ast.Name(id=marked):
                if (name := marked[1:]) not in self._known:
                    value = self.value(self._declarations[name].value)
                    self._known[name] = float(value) if self._declarations[name].type in ("f32", "f16") else value
                return self._known[name]
            case ast.Attribute(value=vector, attr=lane):
                return self._value(vector)["xyzw".index(lane[1:])]
            case ast.UnaryOp(op=op, operand=operand):
                return _OPERATORS[type(op)](self._value(operand))
            case ast.BinOp(left=left, op=op, right=right) | ast.Compare(left=left, ops=[op], comparators=[right]):
                return _OPERATORS[type(op)](+self._value(left), +self._value(right))
            case ast.BoolOp(op=joint, values=parts):
                return (all if isinstance(joint, ast.And) else any)(map(self._value, parts))
            case ast.Call(func=ast.Name(id=marked), args=arguments):
                return _FUNCTIONS[marked[1:]](*map(self._value, arguments))
        raise ValueError(node)


def _in_python(token: re.Match[str]) -> str:
    if token["number"]:
        return repr(float(token["number"])) if token["suffix"] in ("f", "h") else token["number"]
    # The underscore keeps a name from being one of Python's keywords.
    return token["hex"] or _WORDS.get(token[0]) or f"_{token['vector'] or token['name']}"
