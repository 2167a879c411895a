import random

import pytest

from farm.model.names import short_names
from tests.support.results import adapter


def card(device="NVIDIA RTX 4090", driver="NVIDIA 580.1", host="lab", place="01:00.0", **fields):
    card = f"{host}/nvidia-2684-{place}"
    identity = "/".join([card, device, driver, *map(str, fields.values())])
    return adapter(card, driver, "NVIDIA", **{"id": identity, "device": device, "host": host, **fields})


LAVAPIPE = card("llvmpipe (LLVM 15.0.6, 256 bits)", "llvmpipe Mesa 22.3.6 (LLVM 15.0.6)")


@pytest.mark.parametrize(
    ("adapters", "names"),
    [
        ([card(), LAVAPIPE], ["NVIDIA RTX 4090", "llvmpipe"]),
        (
            [card("Intel(R) Arc(TM) A770 (DG2)"), card("SwiftShader Device (Subzero)")],
            ["Intel Arc A770", "SwiftShader"],
        ),
        ([card(backend="OpenGL")], ["NVIDIA RTX 4090 (OpenGL)"]),
        (
            [card(), card("NVIDIA RTX 4090/PCIe/SSE2", backend="OpenGL"), LAVAPIPE],
            ["NVIDIA RTX 4090 (Vulkan)", "NVIDIA RTX 4090 (OpenGL)", "llvmpipe"],
        ),
        ([card(), card(runtime="dawn")], ["NVIDIA RTX 4090", "NVIDIA RTX 4090 under dawn"]),
        ([card(), card(driver="NVIDIA 590.2", host="b")], ["NVIDIA RTX 4090, 580.1", "NVIDIA RTX 4090, 590.2"]),
        ([LAVAPIPE, LAVAPIPE.tagged("abc123")], ["llvmpipe, Mesa 22.3.6", "llvmpipe, Mesa 22.3.6 build abc123"]),
        (
            [card("GPU"), card("GPU", place="02:00.0"), card("GPU", host="b")],
            ["GPU, host lab, card 01:00.0", "GPU, host lab, card 02:00.0", "GPU, host b"],
        ),
        (
            [card("Arm valhall", backend="WebGPU", runtime="chromium", guest="Pixel")],
            ["Arm valhall under chromium on Pixel"],
        ),
    ],
)
def test_a_name_says_what_sets_its_adapter_apart(adapters, names):
    assert list(short_names(adapters).values()) == names


def test_names_are_always_distinct():
    choices = {
        "device": ["A", "A (1)", "A (OpenGL)", "A under dawn", "A, 1", ""],
        "driver": ["1", "1 (x)", "A 1", ""],
        "host": ["a", "b"],
        "backend": ["Vulkan", "OpenGL"],
        "runtime": ["wgpu", "dawn"],
        "build": [None, "f00"],
    }
    choose = random.Random(0).choice
    for _ in range(50):
        some = [card(id=str(n), **{field: choose(values) for field, values in choices.items()}) for n in range(20)]
        assert len(set(short_names(some).values())) == 20
