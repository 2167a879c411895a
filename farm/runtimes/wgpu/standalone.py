"""Runs the compute shaders of plan.json and checks their outputs. It needs only `pip install wgpu numpy`.

Exit code: 0 if every output is right, 1 if one is wrong or a shader is refused, 2 if there is no such adapter.
"""

import argparse
import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import wgpu

HERE = Path(__file__).resolve().parent
# Memory that the shaders should overwrite, or leave alone, starts as NaN and then as a huge negative number.
POISONS = (0x7FDB7FDB, 0xFB5AFB5A)
FEATURES = ("shader-f16", "subgroup")
USAGE = "STORAGE|UNIFORM|COPY_SRC|COPY_DST"


class LoadedPlan:
    """The plan's buffers and shaders on a device."""

    def __init__(self, adapter: Any, plan: dict[str, Any]) -> None:
        self.device = device = adapter.request_device_sync(
            required_features=[feature for feature in FEATURES if feature in adapter.features]
        )
        self.specs = plan["buffers"]
        # Each buffer starts with guard bytes that no binding reaches.
        self.guard = plan["guard_bytes"]
        self.buffers = {
            name: device.create_buffer(size=self.guard + spec["bytes"], usage=USAGE)
            for name, spec in self.specs.items()
        }
        self.dispatches = [self.compile(step) for step in plan["steps"]]
        self.launches = plan["launches"]
        self.exposed = plan["exposed_inputs"]
        for name, spec in self.specs.items():
            # State starts as zero, and belongs to the shaders from then on.
            if spec["role"] == "state":
                self.fill(name, POISONS[0], np.zeros(spec["shape"], spec["stored"]))

    def compile(self, step: dict[str, Any]) -> tuple[Any, list[Any], list[int]]:
        device = self.device
        resources = [
            {"buffer": self.buffers[view["buffer"]], "offset": self.guard + view["offset"], "size": view["size"]}
            for view in step["views"]
        ]
        for words in step["fixed"]:
            resources.append({"buffer": device.create_buffer_with_data(data=np.array(words, np.uint32), usage=USAGE)})
        layouts, groups = [], []
        for number in range(1 + max((slot["group"] for slot in step["slots"]), default=0)):
            own = [(slot, each) for slot, each in zip(step["slots"], resources, strict=True) if slot["group"] == number]
            kinds = [{"binding": s["binding"], "visibility": "COMPUTE", "buffer": {"type": s["type"]}} for s, _ in own]
            layouts.append(device.create_bind_group_layout(entries=kinds))
            entries = [{"binding": slot["binding"], "resource": each} for slot, each in own]
            groups.append(device.create_bind_group(layout=layouts[-1], entries=entries))
        # The shaders are standard WGSL, which has a few directives that wgpu rejects and does not need.
        lines = (HERE / step["wgsl"]).read_text(encoding="utf-8").split("\n")
        module = device.create_shader_module(code="\n".join(step["for_wgpu"].get(line, line) for line in lines))
        pipeline = device.create_compute_pipeline(
            layout=device.create_pipeline_layout(bind_group_layouts=layouts),
            compute={"module": module, "entry_point": step["entry_point"], "constants": step["overrides"]},
        )
        return pipeline, groups, step["grid"]

    def fill(self, name: str, poison: int, values: Any = None) -> None:
        content = np.full(self.buffers[name].size // 4, poison, np.uint32).view(np.uint8)
        if values is not None:
            content[self.guard : self.guard + values.nbytes] = values.reshape(-1).view(np.uint8)
        self.device.queue.write_buffer(self.buffers[name], 0, content)

    def launch(self, times: int = 1) -> float:
        """Returns the seconds until it was done."""
        encoder = self.device.create_command_encoder()
        for _ in range(times):
            compute = encoder.begin_compute_pass()
            for pipeline, groups, grid in self.dispatches:
                compute.set_pipeline(pipeline)
                for number, group in enumerate(groups):
                    compute.set_bind_group(number, group)
                compute.dispatch_workgroups(*grid)
            compute.end()
        commands, start = encoder.finish(), time.perf_counter()
        self.device.queue.submit([commands])
        self.device.queue.read_buffer(next(iter(self.buffers.values())), 0, 4)
        return time.perf_counter() - start

    def fault(self, check: dict[str, Any], poison: int) -> str | None:
        """Launches more than once, since a kernel may be right only the first time."""
        inputs, expected, bounds = (np.load(HERE / check[part]) for part in ("inputs", "expected", "bounds"))
        for name, spec in self.specs.items():
            if spec["role"] != "state":
                self.fill(name, poison, inputs[name] if spec["role"] == "inputs" else None)
        for launch in range(1, self.launches + 1):
            self.launch()
            for name, spec in self.specs.items():
                guard = POISONS[0] if spec["role"] == "state" else poison
                if spec["role"] != "inputs" and (fault := self.inspect(name, expected, bounds, guard)):
                    return f"{fault} (launch {launch})"
                if name in self.exposed and self.content(name, inputs[name].nbytes) != inputs[name].tobytes():
                    return f"the input {name} was changed (launch {launch})"
                # The second launch finds what the first left in scratch.
                if spec["role"] == "outputs" or (spec["role"] == "scratch" and launch > 1):
                    self.fill(name, poison)
        return None

    def content(self, name: str, size: int) -> bytes:
        return bytes(self.device.queue.read_buffer(self.buffers[name])[self.guard : self.guard + size])

    def inspect(self, name: str, expected: Any, bounds: Any, poison: int) -> str | None:
        spec = self.specs[name]
        dtype = np.dtype(spec["stored"])
        raw = np.frombuffer(self.device.queue.read_buffer(self.buffers[name]), np.uint8)
        end = self.guard + int(np.prod(spec["shape"])) * dtype.itemsize
        if name in expected:
            actual, wanted = raw[self.guard : end].view(dtype).reshape(spec["shape"]), expected[name]
            bits = f"u{dtype.itemsize}"
            with np.errstate(all="ignore"):
                rounded = wanted.astype(dtype)
                right = actual.view(bits) == rounded.view(bits)
                if name in bounds:
                    close = (np.abs(actual - wanted.astype(np.float64)) <= bounds[name]) & np.isfinite(bounds[name])
                    close |= (actual == rounded) | (np.isnan(actual) & np.isnan(wanted))
                    right |= close & ((actual.view(bits) != poison % (1 << 8 * dtype.itemsize)) | (dtype.itemsize == 1))
            if not right.all():
                index = tuple(map(int, np.unravel_index(right.argmin(), right.shape)))
                count = f"{np.count_nonzero(~right)} of {right.size} elements differ"
                return f"{name}{list(index)}: expected {wanted[index]}, got {actual[index]}; {count}"
        guards = np.concatenate([raw[: self.guard], raw[-(-end // 4) * 4 :]]).view(np.uint32)
        return f"{name} was written outside its bounds" if (guards != poison).any() else None


def describe(adapter: Any) -> str:
    return ", ".join(str(adapter.info[key]) for key in ("vendor", "device", "description", "backend_type"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--adapter", default="", help="part of an adapter's name, driver or back end")
    part = parser.parse_args().adapter.lower()
    plan = json.loads((HERE / "plan.json").read_text(encoding="utf-8"))
    reported = json.loads((HERE / "result.json").read_text(encoding="utf-8"))["adapter"]
    present = wgpu.gpu.enumerate_adapters_sync()
    adapters = [adapter for adapter in present if part in describe(adapter).lower()]
    if not adapters:
        print("No such adapter. This machine has:", *map(describe, present), sep="\n  ")
        return 2
    adapter = max(
        adapters, key=lambda a: (a.info["device"] == reported["device"], a.info["backend_type"] == reported["backend"])
    )
    print(f"Reported on: {', '.join(reported[key] for key in ('vendor', 'device', 'driver', 'backend'))}")
    print(f"Running on:  {describe(adapter)}", flush=True)

    try:
        loaded = LoadedPlan(adapter, plan)
    except wgpu.GPUValidationError as error:
        print(f"REFUSED by wgpu: {error}")
        return 1
    for check in plan["checks"]:
        for poison in POISONS:
            if fault := loaded.fault(check, poison):
                print(f"WRONG with {check['name']}: {fault}")
                return 1
    batch = max(1, min(1000, int(0.2 / loaded.launch())))
    print(f"OK; {loaded.launch(batch) / batch * 1e6:.1f} us per launch (wall clock, hot cache, batch of {batch})")
    return 0


if __name__ == "__main__":
    sys.exit(main())
