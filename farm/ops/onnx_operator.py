"""An operator whose tensors, shapes and reference come from the `onnx` package."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper, shape_inference
from onnx.defs import OpSchema
from onnx.reference import ReferenceEvaluator

from farm.model.tensor import ITEM_BYTES, Tensor
from farm.ops.onnx_schemas import marked
from farm.ops.operator import Array, Arrays, Invalid, Operator, Problem, Tolerance
from farm.ops.problem import output_tensors

# An element may be off by this share of its own magnitude, and as much again of its output's median magnitude.
# The second part allows for terms that cancel.
SHARES = {"float32": 1e-4, "float16": 4e-3}
_SAMPLED = 1 << 16
# An input of integers alone is read while planning, unless its name says that it is data.
_INTEGERS = {"tensor(int32)", "tensor(int64)"}
_DATA = re.compile(r"indices|_ids$|lens$|^(target|labels|i)$|seqlen", re.IGNORECASE)


def onnx_operator(schema: OpSchema, place: str) -> Operator:
    shaping = [each for each in schema.inputs[1:] if {*each.types} <= _INTEGERS and not _DATA.search(each.name)]
    parameters = [each.name for each in shaping]
    operator = Operator(
        schema.name,
        inputs=[marked(each) for each in schema.inputs if each.name not in parameters],
        outputs=list(map(marked, schema.outputs)),
        attrs={name: plain_attribute(each.default_value) for name, each in schema.attributes.items()},
        parameters=parameters,
    )
    hooks = _Hooks(schema, operator, place)
    operator.shapes(hooks.shapes)
    operator.reference(hooks.reference)
    operator.tolerance(hooks.tolerance)
    operator.traffic(hooks.traffic)
    return operator


def plain_attribute(attribute: onnx.AttributeProto) -> Any:
    """As a case file gives it. None if it is not set."""
    value = helper.get_attribute_value(attribute) if attribute.type else None
    if isinstance(value, list):
        return [each.decode(errors="replace") if isinstance(each, bytes) else each for each in value]
    return value.decode(errors="replace") if isinstance(value, bytes) else value


class _Hooks:
    def __init__(self, schema: OpSchema, operator: Operator, place: str) -> None:
        self.place = place
        self._schema = schema
        self._operator = operator
        # Only an operator that does no arithmetic can take strings.
        self._moves = any("tensor(string)" in each.types for each in schema.outputs)
        # Worked out with the latest reference, which is always asked for first.
        self._tolerances: dict[str, Tolerance | None] = {}

    def shapes(self, problem: Problem) -> dict[str, Tensor]:
        dtypes = {name: self._in_onnx(problem, name) for name in problem.inputs}
        try:
            model = shape_inference.infer_shapes(self._model(problem, dtypes), check_type=True, strict_mode=True)
        except (shape_inference.InferenceError, onnx.checker.ValidationError) as error:
            cause = re.sub(r"\[\w+Error\]|Inference error\(s\):|\(op_type:\w+[^)]*\):", "", str(error))
            raise Invalid("inputs", f"ONNX's {self._schema.name} refuses them: {' '.join(cause.split())}") from None
        return {each.name: _inferred(each, problem.outputs.get(each.name)) for each in model.graph.output}

    def reference(self, problem: Problem, inputs: Arrays) -> Arrays:
        dtypes = {name: self._in_onnx(problem, name, widest=True) for name in problem.inputs}
        model = self._model(problem, dtypes)
        answers: Any = ReferenceEvaluator(model).run(None, {name: inputs[name].astype(dtypes[name]) for name in dtypes})
        expected = {each.name: np.asarray(answer) for each, answer in zip(model.graph.output, answers, strict=False)}
        outputs = output_tensors(self._operator, problem)
        self._tolerances = {name: self._tolerance(expected[name], tensor) for name, tensor in outputs.items()}
        return expected

    def tolerance(self, problem: Problem, inputs: Arrays) -> Mapping[str, Tolerance | None]:
        if not self._tolerances:
            # The author has replaced the reference.
            self.reference(problem, inputs)
        tolerances, self._tolerances = self._tolerances, {}
        return tolerances

    def traffic(self, problem: Problem) -> tuple[int, int]:
        """An operator that only moves elements reads no more of an input than it writes."""
        written = sum(tensor.nbytes for tensor in output_tensors(self._operator, problem).values())
        first, *others = [tensor.nbytes for tensor in problem.inputs.values()] or [0]
        return (min(first, written) if self._moves and others else first) + sum(others), written

    def _tolerance(self, expected: Array, tensor: Tensor) -> Tolerance | None:
        if tensor.dtype not in SHARES:
            return None
        if self._moves and np.array_equal(expected.astype(tensor.dtype), expected, equal_nan=True):
            return Tolerance()
        sample = np.abs(expected.reshape(-1)[:: expected.size // _SAMPLED | 1].astype(np.float64))
        sample = sample[np.isfinite(sample) & (sample > 0)]
        share, typical = SHARES[tensor.dtype], float(np.median(sample)) if sample.size else 0.0
        # Storing may flush a subnormal to zero.
        return Tolerance(share, share * typical + float(np.finfo(tensor.dtype).smallest_normal))

    def _in_onnx(self, problem: Problem, name: str, *, widest: bool = False) -> str:
        """The NumPy type under which ONNX sees an input. WGSL's 32-bit integers stand in for its 64-bit ones."""
        place = next((group for group, names in problem.variadic.items() if name in names), name)
        allowed = next(each.types for each in self._schema.inputs if each.name == place)
        dtype: str = problem[name].dtype
        # A conversion has to start from the true type.
        if widest and dtype.startswith("float") and "to" not in self._schema.attributes:
            return "float64" if self._takes_doubles else "float32" if "tensor(float)" in allowed else dtype
        if dtype in ("int32", "uint32") and f"tensor({dtype})" not in allowed:
            return next((each for each in ("int64", "int32", "bool") if f"tensor({each})" in allowed), dtype)
        return dtype

    @property
    def _takes_doubles(self) -> bool:
        return all("tensor(double)" in each.types for each in self._schema.inputs if "tensor(float16)" in each.types)

    def _model(self, problem: Problem, dtypes: Mapping[str, str]) -> onnx.ModelProto:
        schema, parameters = self._schema, self._operator.parameters
        given = {name: problem.attrs[name] for name in parameters if problem.attrs[name] is not None}
        asked = [*problem.outputs] or [each.name for each in schema.outputs if marked(each) == each.name]
        inputs, outputs = (
            in_order([each.name for each in formals], problem, present)
            for formals, present in ((schema.inputs, [*problem.inputs, *given]), (schema.outputs, asked))
        )
        node = helper.make_node(schema.name, inputs, outputs)
        for name, attribute in schema.attributes.items():
            if (value := problem.attrs[name]) is None and attribute.required:
                raise Invalid(problem.place(name), "is required")
            if value is not None and value != self._operator.attrs[name]:
                node.attribute.append(typed_attribute(attribute, value, problem))
        graph = helper.make_graph(
            [node],
            schema.name,
            [
                helper.make_tensor_value_info(
                    name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), problem[name].shape
                )
                for name, dtype in dtypes.items()
            ],
            [helper.make_empty_tensor_value_info(name) for name in outputs if name],
            [numpy_helper.from_array(np.array(_integers(problem, name), np.int64), name) for name in given],
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", schema.since_version)])


def in_order(places: list[str], problem: Problem, present: list[str]) -> list[str]:
    """A node's inputs or outputs, with a blank for each that is left out."""
    variadic = dict(problem.variadic)
    names = [name for place in places for name in variadic.get(place, [place if place in present else ""])]
    while names and not names[-1]:
        names.pop()
    return names


def _integers(problem: Problem, name: str) -> Any:
    return problem.integers(name) if isinstance(problem.attrs[name], list | tuple) else problem.integer(name)


def typed_attribute(formal: OpSchema.Attribute, value: Any, problem: Problem) -> onnx.AttributeProto:
    """JSON does not tell 2 from 2.0."""
    kind = str(formal.type).rpartition(".")[2]
    try:
        if kind in ("INT", "INTS"):
            value = problem.integer(formal.name) if kind == "INT" else problem.integers(formal.name)
        elif kind in ("FLOAT", "FLOATS"):
            value = float(value) if kind == "FLOAT" else list(map(float, value))
        return helper.make_attribute(formal.name, value, attr_type=getattr(onnx.AttributeProto, kind))
    except (TypeError, ValueError):
        raise Invalid(problem.place(formal.name), f"must be of ONNX's type {kind}, not {value!r}") from None


def _inferred(output: onnx.ValueInfoProto, declared: Tensor | None) -> Tensor:
    """Where only the data can tell, the case's own declaration stands, and the reference is held to it."""
    kind = output.type.tensor_type
    dtype: Any = helper.tensor_dtype_to_np_dtype(kind.elem_type).name if kind.elem_type else declared and declared.dtype
    if dtype == "int64":
        dtype = declared.dtype if declared and declared.dtype in ("uint32", "int64") else "int32"
    if dtype not in ITEM_BYTES:
        raise Invalid(f"outputs.{output.name}.dtype", f"would be {dtype}, which WGSL does not have")
    if kind.HasField("shape") and all(each.HasField("dim_value") for each in kind.shape.dim):
        return Tensor(dtype, tuple(each.dim_value for each in kind.shape.dim))
    if declared is None:
        raise Invalid(f"outputs.{output.name}", "has a shape that ONNX cannot infer, so the case has to give it")
    return Tensor(dtype, declared.shape)
