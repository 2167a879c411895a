"""`Operator.like`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from farm.model.spelling import suggestion
from farm.ops.blame import Mistake
from farm.ops.folders import find_sources
from farm.ops.loader import load_operator
from farm.ops.onnx_schemas import onnx_schemas
from farm.ops.operator import Operator


def borrowed(name: str, tunables: Mapping[str, Sequence[Any]], packed: Sequence[str], place: str) -> Operator:
    """`place` is the author's line, which stands for ONNX's hooks in errors."""
    built_in = find_sources()
    if own := _spelt(name, built_in):
        lender = load_operator(built_in[own])
    elif own := _spelt(name, onnx_schemas()):
        from farm.ops.onnx_operator import onnx_operator

        lender = onnx_operator(onnx_schemas()[own], place)
    else:
        hint = suggestion(name, [*built_in, *onnx_schemas()])
        raise Mistake(f"{name!r} is neither a built-in operator nor one of ONNX's; {hint}")
    signature = lender.signature
    operator = Operator(
        lender.name,
        inputs=signature.spelt(lender.inputs),
        outputs=signature.spelt(lender.outputs),
        attrs=lender.attrs,
        parameters=lender.parameters,
        tunables=tunables,
        packed=[*signature.packed, *(signature.own_name(each) or each for each in packed)],
    )
    operator.signature = replace(operator.signature, lenient=own not in built_in)
    operator.hooks = replace(lender.hooks, variants={}, peers=dict(lender.hooks.peers))
    operator.borrowed = True
    return operator


def _spelt(name: str, known: Mapping[str, object]) -> str | None:
    return next((each for each in known if each.casefold() == name.casefold().removeprefix("ai.onnx.")), None)
