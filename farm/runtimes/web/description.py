"""What a WebGPU adapter says of itself in JavaScript, and what the farm makes of that."""

from typing import Annotated

from pydantic import Field, TypeAdapter

from farm.model.adapter import Adapter, Capabilities, Offer, SubgroupMatrix, slug
from farm.model.base import Model

Text = Annotated[str, Field(max_length=300)]


class Limits(Model):
    """WebGPU guarantees more than each lower bound, even in its compatibility mode."""

    maxBufferSize: int = Field(ge=1 << 20)
    maxStorageBufferBindingSize: int = Field(ge=1 << 20)
    maxStorageBuffersPerShaderStage: int = Field(ge=4, le=1 << 32)
    maxComputeInvocationsPerWorkgroup: int = Field(ge=64, le=1 << 32)
    maxComputeWorkgroupSizeX: int = Field(ge=64, le=1 << 32)
    maxComputeWorkgroupStorageSize: int = Field(ge=1024, le=1 << 32)
    maxComputeWorkgroupsPerDimension: int = Field(ge=1024, le=1 << 32)


class Description(Model):
    vendor: Text
    architecture: Text
    device: Text
    description: Text
    driver: Text
    backend: Text
    fallback: bool
    features: list[Text] = Field(max_length=16)
    limits: Limits
    matrices: list[SubgroupMatrix] = Field(max_length=64)
    # The browser's user agent.
    agent: Text
    # navigator.deviceMemory, which only Chrome gives.
    memory_gib: float | None = Field(default=None, gt=0, le=1 << 20)

    @property
    def signature(self) -> str:
        """Tells whether a device was opened on the adapter that was offered."""
        return "/".join([self.vendor, self.architecture, self.device, self.description, self.driver])

    def is_of(self, adapter: Adapter) -> bool:
        """Dawn spells a device's name as a slug, and Chromium gives it as the description."""
        return slug(adapter.device.replace(".", " ")) in (slug(self.device), slug(self.description.replace(".", " ")))

    def capabilities(self, *, software: bool, plain_atomic_access: bool = False) -> Capabilities:
        limits = self.limits
        # Shaders index with 32 bits, and a float16 takes two bytes.
        largest = min(limits.maxBufferSize, 4 << 30) // 256 * 256
        return Capabilities(
            f16="shader-f16" in self.features,
            subgroups="subgroups" in self.features,
            timestamps="timestamp-query" in self.features,
            software=software,
            plain_atomic_access=plain_atomic_access,
            subgroup_matrices=tuple(self.matrices),
            max_binding_bytes=min(limits.maxStorageBufferBindingSize, largest),
            max_buffer_bytes=largest,
            max_bindings=limits.maxStorageBuffersPerShaderStage,
            max_workgroup_size=min(limits.maxComputeInvocationsPerWorkgroup, limits.maxComputeWorkgroupSizeX),
            max_workgroup_bytes=limits.maxComputeWorkgroupStorageSize,
            max_groups_per_dimension=limits.maxComputeWorkgroupsPerDimension,
            memory_bytes=self.memory_bytes,
        )

    @property
    def memory_bytes(self) -> int:
        """What is safe to take on a stranger's device, which may close the tab rather than refuse a buffer."""
        if self.memory_gib:
            return int(min(self.memory_gib / 4, 2) * (1 << 30))
        return 512 << 20 if "Mobile" in self.agent or "Android" in self.agent else 1 << 30


# None where there is no adapter.
DESCRIPTION: TypeAdapter[Description | None] = TypeAdapter(Description | None)


def under_runtime(native: Offer, runtime: str, described: Description | str) -> Offer:
    """The card and driver of a native offer, through another runtime. A string is why that cannot use them."""
    adapter = native.adapter
    *place, backend, driver = adapter.id.split("/")
    changes = {"id": "/".join([*place, f"{runtime}-{backend}", driver]), "runtime": runtime}
    offer = native.model_copy(update={"adapter": adapter.model_copy(update=changes)})
    if isinstance(described, str):
        return offer.model_copy(update={"unusable": described})
    capabilities = described.capabilities(software=adapter.software).model_copy(update={"memory_bytes": None})
    return offer.model_copy(update={"capabilities": capabilities, "signature": described.signature})
