"""An adapter's subgroup size. It is measured in a shader, because adapters report a range or nothing."""

import numpy as np

from farm.model.tensor import Tensor
from farm.ops.program import ENTRY_POINT, GUARD, Program, Step, View, storage_slot
from farm.runtimes.loaded import Loaded
from farm.runtimes.runtime import Device

_SUBGROUP_PROBE = f"""enable subgroups;
@group(0) @binding(0) var<storage, read_write> size: u32;
@compute @workgroup_size(128) fn {ENTRY_POINT}(@builtin(local_invocation_index) thread: u32) {{
    let lanes = subgroupAdd(1u);
    if thread == 0u {{ size = lanes; }}
}}"""


def subgroup_size(device: Device) -> int:
    step = Step(
        "probe", _SUBGROUP_PROBE, ["the subgroup probe"], [View("size", 0, 4, storage_slot(0, True))], (1, 1, 1)
    )
    with Loaded(device, Program("probe", {}, {"size": Tensor("uint32", (1,))}, {}, {}, [step])) as loaded:
        loaded.launch()
        return int(loaded.read("size")[GUARD:].view(np.uint32)[0])
