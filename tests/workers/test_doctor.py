import os

import pytest

from farm.workers.diagnosis import diagnose
from tests.support.command import farm, farm_json


@pytest.fixture(autouse=True)
def _outside_a_container(monkeypatch):
    for variable in ("KUBERNETES_SERVICE_HOST", "NVIDIA_VISIBLE_DEVICES"):
        monkeypatch.delenv(variable, raising=False)


def problems(root):
    return "\n".join(f"{finding.problem}: {finding.remedy}" for finding in diagnose([], root))


def add_pci_device(root, vendor, kind="0x030000"):
    device = root / "sys/bus/pci/devices" / f"0000:{vendor}"
    device.mkdir(parents=True)
    (device / "class").write_text(f"{kind}\n")
    (device / "vendor").write_text(f"{vendor}\n")


def test_software_only_is_said():
    report = farm_json("doctor")
    assert report["adapters"] and "only software adapters" in report["findings"][-1]["problem"]


def test_a_missing_loader_is_named(tmp_path):
    # An empty file hides the real loader, and an empty list of EGL drivers hides OpenGL.
    (tmp_path / "libvulkan.so.1").touch()
    env = {"LD_LIBRARY_PATH": str(tmp_path), "__EGL_VENDOR_LIBRARY_DIRS": str(tmp_path)}
    output = farm("doctor", env=env, expect=3).stdout
    assert "Vulkan loader cannot be loaded" in output and "libvulkan1" in output and "no adapter was found" in output


def test_a_wrong_driver_path_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("VK_DRIVER_FILES", "/no/such.json")
    assert "VK_DRIVER_FILES names /no/such.json, which does not exist" in problems(tmp_path)


def test_a_render_node_that_the_user_cannot_open_names_its_group(tmp_path, monkeypatch):
    node = tmp_path / "dev/dri/renderD128"
    node.parent.mkdir(parents=True)
    node.touch(0o660)
    assert "permission" not in problems(tmp_path)
    # Root may open anything, so the answer of the system is stood in for.
    monkeypatch.setattr(os, "access", lambda path, mode: path != node)
    assert f"no permission to open {node}: join its group (`sudo usermod -aG {node.group()}" in problems(tmp_path)
    (tmp_path / ".dockerenv").touch()
    assert f"{node}: start the container with `--group-add {node.stat().st_gid}`" in problems(tmp_path)


@pytest.mark.parametrize(
    ("vendor", "advice"), [("0x10de", "NVIDIA_DRIVER_CAPABILITIES"), ("0x1002", "--device /dev/dri")]
)
def test_a_card_without_a_driver_is_noticed(tmp_path, vendor, advice):
    add_pci_device(tmp_path, "0x8086", kind="0x020000")
    assert "GPU is present" not in problems(tmp_path)
    add_pci_device(tmp_path, vendor)
    assert advice in problems(tmp_path)


@pytest.mark.parametrize("sign", [".dockerenv", "run/.containerenv", "KUBERNETES_SERVICE_HOST"])
def test_a_container_with_an_nvidia_card_is_told_how_to_get_its_vulkan_driver(tmp_path, monkeypatch, sign):
    def create(name):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()

    create("dev/nvidiactl")
    assert "offers it: install NVIDIA's driver" in problems(tmp_path)
    if sign.isupper():
        monkeypatch.setenv(sign, "192.0.2.1")
    else:
        create(sign)
    said = problems(tmp_path)
    assert "this container was not given its Vulkan driver (nvidia_icd.json): start the container" in said
    assert all(way in said for way in ("--runtime nvidia", "runtimeClassName: nvidia", "--device nvidia.com/gpu=all"))
    create("etc/vulkan/icd.d/nvidia_icd.json")
    assert "offers it: install libegl1 and libxext6" in problems(tmp_path)
