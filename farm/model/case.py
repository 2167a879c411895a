"""A case file, field by field."""

import json
import math
import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    JsonValue,
    StrictBool,
    StrictFloat,
    StrictInt,
    StrictStr,
    Tag,
    model_validator,
)

from farm.model.base import Items, Model, Tunables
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
    "i8": "int8",
    "u8": "uint8",
    "i16": "int16",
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


def _from_decimal(value: Any) -> Any:
    """JSON's numbers do not hold every int64, so upstream writes those as text."""
    return int(value) if isinstance(value, str) and re.fullmatch(r"[+-]?[0-9]{1,20}", value) else value


def _metric_type(word: Any) -> Any:
    """Upstream's `gflops` is a plain count of operations too."""
    return "flops" if _lower_case(word) == "gflops" else _lower_case(word)


def _without_nulls(tensors: Any) -> Any:
    return {name: spec for name, spec in tensors.items() if spec is not None} if isinstance(tensors, dict) else tensors


_ANY_CASE = BeforeValidator(_lower_case)
_NUMERIC = BeforeValidator(_not_boolean)
Count = Annotated[int, Field(ge=0), _NUMERIC]
Real = Annotated[float | None, _NUMERIC]
NonNegative = Annotated[float | None, Field(ge=0), _NUMERIC]
Number = StrictBool | StrictInt | StrictFloat | Literal["NaN", "Infinity", "-Infinity"]
Numbers = Items[Number]
# Pydantic puts these in an error's location, where a file has no such field.
DATA_FORMS = ("<list>", "<object>")


class Pattern(Model):
    """Every value of a tensor, by a rule. Below, i is an element's flat index."""

    kind: Literal[
        "values", "constant", "cycle", "linspace", "negativeInfinity", "rotaryCos", "rotarySin", "fillFloat32"
    ]
    values: Numbers | None = Field(default=None, description="Of `values`: every element. Of `cycle`: one period.")
    value: Number | None = None
    start: Real = None
    end: Real = None
    theta_start: Real = Field(default=None, alias="thetaStart")
    theta_step: Real = Field(default=None, alias="thetaStep")
    sin_step: Real = Field(default=None, alias="sinStep")
    cos_step: Real = Field(default=None, alias="cosStep")
    scale: Real = None
    offset: Real = None
    nan_start: Count | None = Field(default=None, alias="nanStart")
    nan_count: Count | None = Field(default=None, alias="nanCount")


Data = Annotated[
    Annotated[Numbers, Tag(DATA_FORMS[0])] | Annotated[Pattern, Tag(DATA_FORMS[1])],
    Discriminator(lambda data: DATA_FORMS[isinstance(data, dict | Pattern)]),
]
Dist = Literal["normal", "uniform", "constant", "empty", "randint", "linearmod", "q4pair", "uniformbits"]


class Tolerated(Model):
    """How far an output may be from the expected one. What an output leaves out comes from its case."""

    tolerance: NonNegative = Field(default=None, description="Absolute. It replaces the operator's own tolerance.")
    rel_tolerance: NonNegative = Field(default=None, alias="relTolerance", description="A share of the expected value.")
    allow_nan: StrictBool | None = Field(default=None, alias="allowNaN")


class TensorSpec(Tolerated):
    dtype: Annotated[DType, BeforeValidator(canonical_dtype)]
    shape: Annotated[tuple[Count, ...], Field(max_length=MAX_RANK)]
    dist: Annotated[Dist | None, _ANY_CASE] = Field(
        default=None, description="How values are made. Without `dist` or `data`, an input is uniform."
    )
    seed: Count | None = Field(default=None, description="Default: derived from the case's and the tensor's names.")
    scale: Real = Field(default=None, description="The reach of `uniform`, or the deviation of `normal`. Default: 1.")
    offset: Real = Field(default=None, description="Added to each value.")
    signed: StrictBool | None = Field(
        default=None, description="Whether `uniform` reaches below its offset. Default: only if it has none."
    )
    min: Annotated[StrictInt | StrictFloat | None, _NUMERIC] = Field(default=None, description="The least value.")
    max: Annotated[StrictInt | StrictFloat | None, _NUMERIC] = Field(
        default=None, description="Just past the greatest."
    )
    step: Annotated[int | None, _NUMERIC] = Field(
        default=None, description="`linearMod` gives (i * step + offset) % mod."
    )
    mod: Annotated[int | None, Field(ge=1, le=1 << 32), _NUMERIC] = None
    value: Number | None = Field(default=None, description="Every element of a `constant` tensor.")
    data: Data | None = Field(
        default=None, description="Every element, flat and row-major, or a rule. On an output, the expected result."
    )

    @model_validator(mode="before")
    @classmethod
    def _decimals_as_integers(cls, given: Any) -> Any:
        if not isinstance(given, dict) or canonical_dtype(given.get("dtype")) != "int64":
            return given

        def converted(part: Any, depth: int) -> Any:
            if isinstance(part, dict) and depth:
                return part | {key: converted(part[key], depth - 1) for key in {"data", "value", "values"} & {*part}}
            return list(map(_from_decimal, part)) if isinstance(part, list) else _from_decimal(part)

        return converted(given, 2)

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
        return self.data is not None or self.dist in ("constant", "linearmod")


class Metric(Model):
    type: Annotated[Literal["bandwidth", "flops"], BeforeValidator(_metric_type)]
    value: StrictStr | StrictFloat = Field(description="A formula for the bytes moved or the operations done.")
    name: str | None = None
    provenance: JsonValue = Field(default=None, exclude=True)


class Bench(Model):
    primary: bool = Field(default=False, description="Puts the case in the `primary` suite.")
    metrics: list[Metric] = Field(default=[], description="Default: the bytes that the case must move.")


class Provenance(Model):
    source: str | None = None
    test: str | None = None
    notes: str | None = None


class Skip(Model):
    category: str | None = None
    reason: str | None = None


class Requirements(Model):
    """An adapter that falls short skips the case."""

    features: list[str] = []
    limits: dict[str, Count] = Field(default={}, description="The least of each, by WebGPU's names.")


TunableSpace = dict[str, Annotated[list[int | float | bool | str], Field(min_length=1)]]
Tensors = Annotated[dict[str, TensorSpec], BeforeValidator(_without_nulls)]
Preset = Literal["smoke", "edge", "stress", "model", "all"]
PRESETS: tuple[Preset, ...] = get_args(Preset)


class Case(Tolerated):
    name: Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH), AfterValidator(_printable)]
    preset: Annotated[Preset | None, _ANY_CASE] = Field(
        default=None, description="Puts the case in the suite of this name."
    )
    vars: Annotated[dict[str, JsonValue], AfterValidator(_canonical_dtypes)] = Field(
        default={}, description="Values for formulas, read as `args.X`."
    )
    args: dict[str, JsonValue] = Field(default={}, description="Values for the operator and for formulas.")
    attrs: dict[str, JsonValue] = Field(default={}, description="The operator's attributes.")
    tunables: Tunables = Field(default={}, description="Pins tunables, which are then not swept for this case.")
    tunable_space: TunableSpace = Field(
        default={}, alias="tunableSpace", description="Values to try for this case, in place of the file's."
    )
    inputs: Tensors
    outputs: Tensors
    requires: Requirements | None = None
    skip_gpu: Skip | None = Field(default=None, alias="skipGpu", description="Every adapter skips the case.")
    expect_error: JsonValue = Field(default=None, alias="expectError", description="Every adapter skips the case.")
    provenance: Provenance | None = None
    bench: Bench = Bench()

    @property
    def why_never_run(self) -> str | None:
        if skip := self.skip_gpu:
            category = f" ({skip.category})" if skip.category else ""
            return f"its file says skipGpu{category}" + (f": {skip.reason}" if skip.reason else "")
        return "its file expects an error, so there is no output to check" if self.expect_error else None

    def to_blob(self) -> bytes:
        """What a worker needs. Notes, suite membership and key order stay out, so editing them keeps the hash."""
        ignored: dict[str, Any] = {"preset": True, "provenance": True, "tunable_space": True, "bench": {"primary"}}
        content = self.model_dump(mode="json", by_alias=True, exclude=ignored, exclude_defaults=True)
        if not self.bench.metrics:
            content.pop("bench", None)
        return json.dumps(content, sort_keys=True, separators=(",", ":")).encode()


class CaseFile(Model):
    schema_address: str | None = Field(default=None, alias="$schema", description="For editors.")
    op: str | None = Field(default=None, description="Default: the folder's name, --op, or what the tensors fit.")
    tunable_space: TunableSpace = Field(
        default={}, alias="tunableSpace", description="Every combination of these values runs for every case."
    )
    fixture_arrays: dict[str, Any] = Field(
        default={},
        alias="fixtureArrays",
        description='Lists that `values` can name as {"$ref": "#/fixtureArrays/KEY"}.',
    )
    cases: list[Case]
