"""An adapter: one card, through one back end and one driver."""

from typing import Literal

from pydantic import Field

from farm.model.base import Model

# A software adapter runs on the processor and shares it, so most thresholds have a value for each.
AdapterKind = Literal["hardware", "software"]


class Capabilities(Model):
    """What a planner may rely on. The defaults are the minimum that WebGPU guarantees."""

    f16: bool = False
    subgroups: bool = False
    timestamps: bool = False
    software: bool = False
    # On D3D12 and OpenGL, wgpu's compiler turns atomicLoad and atomicStore into plain accesses.
    plain_atomic_access: bool = False
    max_binding_bytes: int = 128 << 20
    max_buffer_bytes: int = 256 << 20
    max_bindings: int = 8
    max_workgroup_size: int = 256
    max_workgroup_bytes: int = 16 << 10
    max_groups_per_dimension: int = 65535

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
    software: bool = False
    labels: dict[str, str] = {}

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
    # Names the card's lock. Unlike `adapter.card` it does not depend on the name given to the host.
    lock: str
    # Why no device can be opened on it. Such an adapter is listed, but gets no jobs.
    unusable: str | None = None
