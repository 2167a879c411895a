"""What all models share: strictness and content hashes."""

import hashlib
from typing import Annotated, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

T = TypeVar("T")

# Stops a list's validation at its first bad item. Unlike pydantic's FailFast, it can be hashed.
FAIL_FAST = Field(fail_fast=True)
Items = Annotated[list[T], FAIL_FAST]
Hash = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{32}$")]
Tunables = dict[str, int | float | bool | str]


class Model(BaseModel):
    # Schemas are built on first use, which keeps commands quick to start.
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def content_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
