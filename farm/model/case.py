"""A case file, field by field."""

import json
import math
import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    JsonValue,
    StrictBool,
    StrictFloat,
    StrictInt,
    StrictStr,
    model_validator,
)

from farm.model.base import Model, Tunables
from farm.model.limits import MAX_NAME_LENGTH, MAX_RANK, MAX_TENSOR_BYTES
from farm.model.tensor import ITEM_BYTES, DType, Tensor

DTYPE_ALIASES = {
    "f32": "float32",
    "fp32": "float32",
    "float": "float32",
    "f16": "float16",
    "fp16": "float16",
    "half": "float16",
    "i32": "int32",
    "u32": "uint32",
    "i64": "int64",
    "boolean": "bool",
}


def _lower_case(word: Any) -> Any:
    return word.strip().lower() if isinstance(word, str) else word


def canonical_dtype(spelling: Any) -> Any:
    """The usual name of a dtype. Anything that does not spell one comes back as it is."""
    word = _lower_case(spelling)
    if isinstance(word, str) and (word in ITEM_BYTES or word in DTYPE_ALIASES):
        return DTYPE_ALIASES.get(word, word)
    return spelling


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"should be a number, not {json.dumps(value)}")
    return value


def _printable(name: str) -> str:
    if re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", name):
        raise ValueError("has a control character")
    return name


def _canonical_dtypes(variables: dict[str, JsonValue]) -> dict[str, JsonValue]:
    return {name: canonical_dtype(value) if "dtype" in name.lower() else value for name, value in variables.items()}


_ANY_CASE = BeforeValidator(_lower_case)
_NUMERIC = BeforeValidator(_not_boolean)
Count = Annotated[int, Field(ge=0), _NUMERIC]
Number = StrictBool | StrictInt | StrictFloat | Literal["NaN", "Infinity", "-Infinity"]


class TensorSpec(Model):
    dtype: Annotated[DType, BeforeValidator(canonical_dtype)]
    shape: Annotated[tuple[Count, ...], Field(max_length=MAX_RANK)]
    dist: Annotated[Literal["normal", "uniform", "constant", "empty"] | None, _ANY_CASE] = Field(
        default=None, description="How values are made. Without `dist` or `data`, an input is uniform."
    )
    seed: Count | None = Field(default=None, description="Default: derived from the case's and the tensor's names.")
    scale: Annotated[float | None, _NUMERIC] = Field(
        default=None, description="The half-width of `uniform`, or the deviation of `normal`. Default: 1."
    )
    value: Number | None = Field(default=None, description="Every element of a `constant` tensor.")
    data: Annotated[list[Number], Field(fail_fast=True)] | None = Field(
        default=None, description="Every element, flat and row-major. On an output, the expected result."
    )

    @model_validator(mode="after")
    def _within_limit(self) -> Self:
        # An empty axis does not excuse the others: planners and NumPy still multiply them.
        if math.prod(filter(None, self.shape)) * ITEM_BYTES[self.dtype] > MAX_TENSOR_BYTES:
            raise ValueError(f"its shape is past the limit of {MAX_TENSOR_BYTES >> 30} GiB for one tensor")
        return self

    @property
    def tensor(self) -> Tensor:
        return Tensor(self.dtype, self.shape)

    @property
    def given(self) -> bool:
        """Whether the file fixes the values, so that they may never be altered."""
        return self.data is not None or self.dist == "constant"


class Metric(Model):
    type: Annotated[Literal["bandwidth", "flops"], _ANY_CASE]
    value: StrictStr | StrictFloat = Field(description="A formula for the bytes moved or the operations done.")
    name: str | None = None


class Bench(Model):
    primary: bool = Field(default=False, description="Puts the case in the `primary` suite.")
    metrics: list[Metric] = Field(default=[], description="Default: the bytes that the case must move.")


class Provenance(Model):
    source: str | None = None
    notes: str | None = None


class Case(Model):
    name: Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH), AfterValidator(_printable)]
    preset: Annotated[Literal["smoke", "edge", "stress"] | None, _ANY_CASE] = Field(
        default=None, description="Puts the case in the suite of this name."
    )
    vars: Annotated[dict[str, JsonValue], AfterValidator(_canonical_dtypes)] = Field(
        default={}, description="Values for formulas, read as `args.X`."
    )
    args: dict[str, JsonValue] = Field(default={}, description="Values for the operator and for formulas.")
    attrs: dict[str, JsonValue] = Field(default={}, description="The operator's attributes.")
    tunables: Tunables = Field(default={}, description="Pins tunables, which are then not swept for this case.")
    inputs: dict[str, TensorSpec]
    outputs: dict[str, TensorSpec]
    provenance: Provenance | None = None
    bench: Bench = Bench()

    def to_blob(self) -> bytes:
        """What a worker needs. Notes, suite membership and key order stay out, so editing them keeps the hash."""
        ignored: dict[str, Any] = {"preset": True, "provenance": True, "bench": {"primary"}}
        content = self.model_dump(mode="json", exclude=ignored, exclude_defaults=True)
        if not self.bench.metrics:
            content.pop("bench", None)
        return json.dumps(content, sort_keys=True, separators=(",", ":")).encode()


TunableSpace = dict[str, Annotated[list[int | float | bool | str], Field(min_length=1)]]


class CaseFile(Model):
    schema_address: str | None = Field(default=None, alias="$schema", description="For editors.")
    op: str | None = Field(default=None, description="Default: the folder's name, --op, or what the tensors fit.")
    tunable_space: TunableSpace = Field(
        default={}, alias="tunableSpace", description="Every combination of these values runs for every case."
    )
    cases: list[Case]
