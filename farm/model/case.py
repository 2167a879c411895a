"""A case file, field by field."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from farm.model.base import Model, Tunables
from farm.model.tensor import DType, Tensor

Number = bool | int | float | Literal["NaN", "Infinity", "-Infinity"]


class TensorSpec(Model):
    dtype: DType
    shape: tuple[Annotated[int, Field(ge=0)], ...]
    dist: Literal["normal", "uniform", "constant", "empty"] | None = None
    seed: Annotated[int, Field(ge=0)] | None = None
    scale: float | None = None
    value: Number | None = None
    data: list[Number] | None = None

    @property
    def tensor(self) -> Tensor:
        return Tensor(self.dtype, self.shape)

    @property
    def given(self) -> bool:
        """Whether the file fixes the values, so that they may never be altered."""
        return self.data is not None or self.dist == "constant"


class Metric(Model):
    type: Literal["bandwidth", "flops"]
    value: str | float
    name: str | None = None


class Bench(Model):
    primary: bool = False
    metrics: list[Metric] = []


class Provenance(Model):
    source: str | None = None
    notes: str | None = None


class Case(Model):
    name: str
    preset: Literal["smoke", "edge", "stress"] | None = None
    vars: dict[str, JsonValue] = {}
    args: dict[str, JsonValue] = {}
    attrs: dict[str, JsonValue] = {}
    tunables: Tunables = {}
    inputs: dict[str, TensorSpec]
    outputs: dict[str, TensorSpec]
    provenance: Provenance | None = None
    bench: Bench = Bench()

    def to_blob(self) -> bytes:
        """What a worker needs. Notes and suite membership stay out, so editing them keeps the case's hash."""
        ignored = {"preset": True, "provenance": True, "bench": {"primary"}}
        return self.model_dump_json(exclude=ignored, exclude_defaults=True).encode()  # type: ignore[arg-type]


class CaseFile(Model):
    op: str | None = None
    tunable_space: dict[str, list[int | float | bool | str]] = Field(default={}, alias="tunableSpace")
    cases: list[Case]
