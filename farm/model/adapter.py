"""An adapter: one card, through one runtime, one back end and one driver."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, Self

from pydantic import Field

from farm.model.base import Model

# A software adapter runs on the processor and shares it, so most thresholds have a value for each.
AdapterKind = Literal["hardware", "software"]
TAG_LENGTH = 6
UNNAMED_DRIVER = "unknown"


class SubgroupMatrix(Model):
    """One product that the matrix units can do: [m, k] by [k, n] of `component`, summed as `result`."""

    component: str = Field(max_length=8)
    result: str = Field(max_length=8)
    m: int = Field(ge=1, le=1024)
    n: int = Field(ge=1, le=1024)
    k: int = Field(ge=1, le=1024)


# The field of Capabilities behind each of WebGPU's names.
FEATURES = {
    "shader-f16": "f16",
    "subgroups": "subgroups",
    "timestamp-query": "timestamps",
    "chromium-experimental-subgroup-matrix": "subgroup_matrices",
}
LIMITS = {
    "maxBufferSize": "max_buffer_bytes",
    "maxStorageBufferBindingSize": "max_binding_bytes",
    "maxStorageBuffersPerShaderStage": "max_bindings",
    "maxComputeInvocationsPerWorkgroup": "max_workgroup_size",
    "maxComputeWorkgroupSizeX": "max_workgroup_size",
    "maxComputeWorkgroupStorageSize": "max_workgroup_bytes",
    "maxComputeWorkgroupsPerDimension": "max_groups_per_dimension",
}


class Capabilities(Model):
    """What a planner may rely on. The defaults are the minimum that WebGPU guarantees."""

    f16: bool = False
    subgroups: bool = False
    timestamps: bool = False
    software: bool = False
    # On D3D12 and OpenGL, wgpu's compiler turns atomicLoad and atomicStore into plain accesses.
    plain_atomic_access: bool = False
    subgroup_matrices: tuple[SubgroupMatrix, ...] = ()
    max_binding_bytes: int = 128 << 20
    max_buffer_bytes: int = 256 << 20
    max_bindings: int = 8
    max_workgroup_size: int = 256
    max_workgroup_bytes: int = 16 << 10
    max_groups_per_dimension: int = 65535
    # How much memory the farm may use in all. None where the adapter itself says when it is full.
    memory_bytes: int | None = None

    @property
    def kind(self) -> AdapterKind:
        return "software" if self.software else "hardware"


class Adapter(Model):
    """The identity that travels with every result."""

    id: str = Field(min_length=1)
    card: str = Field(min_length=1)
    host: str
    vendor: str
    device: str
    driver: str
    backend: str
    # The WebGPU implementation: one of RUNTIMES, or the name of a guest's browser.
    runtime: str = "wgpu"
    software: bool = False
    labels: dict[str, str] = {}
    # A hash of the driver's library, where that is known.
    build: str | None = None
    # What the driver says of itself, where the farm has added a version or a tag to that in `driver`.
    reported_driver: str | None = None
    # For a browser that joined by a link: the name that was typed there. `host` is then the guest's id.
    guest: str | None = None

    def tagged(self, tag: str) -> Self:
        """As a further build of its driver's version."""
        driver = self.driver if f"+{tag}" in self.driver else f"{self.driver} build {tag}"
        return self.model_copy(
            update={"id": f"{self.id}-{tag}", "driver": driver, "reported_driver": self.plain_driver}
        )

    @property
    def plain_driver(self) -> str:
        """What all builds of one version have in common."""
        return self.reported_driver or self.driver

    @property
    def lineage(self) -> tuple[str, str, str, str]:
        """What stays the same when its driver is updated. A host's software drivers differ only by vendor."""
        return self.card, self.runtime, self.backend, self.vendor

    def with_runtime(self, name: str) -> str:
        """A name for it, which says what runtime it has unless that is wgpu."""
        return name if self.runtime == "wgpu" else f"{name} under {self.runtime}"

    @property
    def tag(self) -> str | None:
        """What sets the id of a further build apart from the first one's."""
        rest, _, tag = self.id.rpartition("-")
        return tag if len(tag) == TAG_LENGTH and rest.endswith(f"/{driver_slug(self.plain_driver)}") else None

    @property
    def distinct_driver(self) -> str:
        """`driver`, with the tag that released versions put into the id alone."""
        return f"{self.driver} build {self.tag}" if self.tag and not self.reported_driver else self.driver

    @property
    def lasting_driver(self) -> str:
        """The same for as long as the id is, also in results from before its driver was given a version."""
        return self.distinct_driver if self.tag else self.plain_driver

    @property
    def kind(self) -> AdapterKind:
        return "software" if self.software else "hardware"


class Offer(Model):
    """An adapter that a machine has, with what is needed to open it there."""

    adapter: Adapter
    capabilities: Capabilities
    subgroup_size: int | None = None
    # The Vulkan driver file that the user named for it; None for the machine's own drivers.
    icd: str | None = None
    # The file behind `adapter.build`.
    library: str | None = None
    # How a web runtime describes it, which has to be the same when it is opened.
    signature: str | None = None
    # For a guest: the Unix socket on the head that leads to its tab.
    relay: str | None = None
    # A card with memory of its own, as against one that is part of the processor.
    discrete: bool = False
    # Names the card's lock. Unlike `adapter.card` it does not depend on the name given to the host.
    lock: str
    # Why no device can be opened on it. Such an adapter is listed, but gets no jobs.
    unusable: str | None = None


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9.]+", "-", text.lower()).strip("-")


def driver_slug(driver: str) -> str:
    """The last part of an adapter's id."""
    return "driver" if driver == UNNAMED_DRIVER else slug(driver) or "driver"


def has_version(driver: str) -> bool:
    return any(character.isdigit() for character in driver)


def driver_names(adapters: Iterable[Adapter]) -> dict[str, str]:
    """By adapter id. Machines may each have another build of one version, and the names then say which."""
    # Of an id's descriptions, the one that knows its build is the newer.
    fullest = {adapter.id: adapter for adapter in sorted(adapters, key=lambda each: bool(each.build))}
    builds: dict[str, set[str]] = defaultdict(set)
    for adapter in fullest.values():
        builds[adapter.distinct_driver].update(filter(None, [adapter.build]))

    def name(adapter: Adapter) -> str:
        driver = adapter.distinct_driver
        return f"{driver}, library {adapter.build}" if adapter.build and len(builds[driver]) > 1 else driver

    return {adapter.id: name(adapter) for adapter in fullest.values()}
