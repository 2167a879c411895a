"""Adapters that cannot be opened, and what a crash is said to be."""

import pytest

from farm.workers.last_words import last_words
from tests.support.command import farm, farm_json
from tests.support.copy_kernels import write_copy

# Mesa then offers OpenGL as NVIDIA does: listed, but with a shading language too old for wgpu to open a device.
OLD_OPENGL = {"MESA_GL_VERSION_OVERRIDE": "3.3", "MESA_GLSL_VERSION_OVERRIDE": "330"}


def test_an_adapter_that_cannot_be_opened_is_unusable_and_gets_no_job():
    listed = {each["backend"]: each for each in farm_json("adapters", env=OLD_OPENGL)}
    assert (listed["OpenGL"]["state"], listed["Vulkan"]["state"]) == ("unusable", "up")
    assert "cannot open a device" in listed["OpenGL"]["reason"]
    assert [listed[name]["capabilities"]["plain_atomic_access"] for name in ("OpenGL", "Vulkan")] == [True, False]
    [chosen] = farm_json("adapters", "--adapter", "backend=OpenGL", env=OLD_OPENGL)
    assert chosen["state"] == "unusable"
    run = ("run", "--case", "rank3_end_past_dim", "--check-only", "--adapter")
    assert "is unusable: cannot open" in farm(*run, "backend=OpenGL", env=OLD_OPENGL, expect=3).stderr
    assert farm_json("runs") == []


def test_a_crash_keeps_the_first_line_of_its_error(tmp_path):
    write_copy(tmp_path, "Copy")
    python = tmp_path / "Copy/op.py"
    dying = 'import os; os.write(2, b"Fatal: the cause\\n" + b"a consequence\\n" * 99); os._exit(1)'
    python.write_text(python.read_text().replace("    groups = ", f"    {dying}\n    groups = "))
    [result] = farm_json("run", "--kernels", tmp_path, expect=1)["results"]
    assert result["status"] == "crashed" and "Fatal: the cause a consequence" in result["reason"]


@pytest.mark.parametrize(
    ("log", "words"),
    [
        (
            'error: XDG_RUNTIME_DIR is invalid\nTraceback (most recent call last):\n  File "error.py", line 1\n'
            "    raise error\nRuntimeError: Request failed\n\nCaused by:\n  Parent device is lost\n",
            "RuntimeError: Request failed Caused by: Parent device is lost",
        ),
        (
            "chatter\nthread 'x' panicked at lib.rs:5:\nBuffer is destroyed\nnote: run with `RUST_BACKTRACE=1`\n"
            "stack backtrace:\n   0: here\n   1: there\n",
            "thread 'x' panicked at lib.rs:5: Buffer is destroyed",
        ),
        ("one\ntwo\nthree\nfour\n", "two three four"),
        ("", ""),
    ],
)
def test_last_words(log, words):
    assert last_words(log) == words
