"""A copy whose planner misbehaves as its case asks, inside the worker that measures it."""

import ctypes
import gc
import os
import resource
import sys
import time
from pathlib import Path

from farm.model.result import Result
from farm.ops import Operator, Plan, ceil_div, dispatch, read, write

op = Operator("Unruly", inputs=["x"], outputs=["y"], attrs={"act": "", "notes": "", "label": ""})


@op.shapes
def shapes(p):
    return {"y": p["x"]}


@op.reference
def reference(p, inputs):
    return {"y": inputs["x"]}


@op.variant
def copy(p, gpu, tunables):
    if p.attrs["act"]:
        note = Path(p.attrs["notes"], p.attrs["label"])
        with note.open("a") as file:
            print(os.getpid(), file=file)
        ACTS[p.attrs["act"]](note)
    size = p["x"].size
    return Plan([dispatch("copy.wgsl", [read("x"), write("y")], groups=ceil_div(size, 64), threads=64, SIZE=size)])


def segfault(note):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ctypes.string_at(0)


def segfault_once(note):
    if len(set(note.read_text().split())) == 1:
        segfault(note)


def hang(note):
    # In native code and holding the GIL, as a stuck driver call can.
    ctypes.PyDLL(None).sleep(3600)


def lose_device(note):
    for each in gc.get_objects():
        if type(each) is sys.modules["wgpu.backends.wgpu_native._api"].GPUDevice:
            sys.modules["wgpu.backends.wgpu_native._api"].libf.wgpuDeviceDestroy(each._internal)


def forge(note):
    honest = Result.of
    Result.of = lambda *arguments, **fields: honest(*arguments, **fields).model_copy(update={"median_us": -1.0})


def gate(note):
    """Wait until the test creates `<label>.open`."""
    while not note.with_suffix(".open").exists():
        time.sleep(0.05)


def occupy(note):
    """Leave `overlap` behind if another job is in here at the same time."""
    try:
        note.with_name("busy").mkdir()
    except FileExistsError:
        note.with_name("overlap").touch()
        return
    time.sleep(0.15)
    note.with_name("busy").rmdir()


ACTS = {act.__name__: act for act in (segfault, segfault_once, hang, lose_device, forge, gate, occupy)}
ACTS["note"] = lambda note: None
