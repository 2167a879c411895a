"""Several operators in one folder, and the files that each one's hash covers."""

import pytest

from farm.ops.folders import find_sources
from tests.support.case_files import refusal, tensor, write_cases
from tests.support.command import farm, farm_json
from tests.support.effort import thorough
from tests.support.folders import write_folder

FAMILY = """from .._lib.plans import each_element

def unary(name, shader, expression):
    op = Operator.like(name, tunables={"THREADS": [32, 64]})
    op.variant(each_element(shader, expression))

unary("Neg", "plain.wgsl", "-x[i]")
unary("Floor", "plain.wgsl", "floor(x[i])")
unary("ThresholdedRelu", "clamped.wgsl", "select(0, x[i], x[i] > 1)")
"""
PLANS = """from farm.ops import Plan, dispatch, read, write

def each_element(shader, expression):
    def general(p, gpu, t):
        threads = t["THREADS"]
        return Plan([dispatch(shader, [read("x"), write("y")], groups=64 // threads, threads=threads, E=expression)])
    return general
"""
MAIN = "fn main(group: u32, thread: u32) { let i = group * THREADS + thread; y[i] = %s; }"


@pytest.fixture
def kernels(tmp_path):
    root = tmp_path / "kernels"
    write_folder(
        root / "unary",
        FAMILY,
        plain=MAIN % "{{ E }}",
        clamped='{% include "_lib/zero.wgsl" %}' + MAIN % "max(ZERO, {{ E }})",
    )
    (root / "_lib").mkdir()
    for name, text in {"plans.py": PLANS, "zero.wgsl": "const ZERO = 0f;", "idle.py": "", "idle.wgsl": ""}.items():
        (root / "_lib" / name).write_text(text)
    for op in ("Neg", "Floor", "ThresholdedRelu"):
        case = {"name": "row", "inputs": {"x": tensor(64)}, "outputs": {"y": tensor(64)}}
        write_cases(root / "unary" / op / "bench.json", case, op=None)
    return root


def edit(path):
    path.write_text(path.read_text() + "\n\n")


@pytest.mark.parametrize(
    ("file", "changed"),
    [
        ("_lib/idle.py", set()),
        ("_lib/idle.wgsl", set()),
        ("_lib/zero.wgsl", {"ThresholdedRelu"}),
        ("unary/plain.wgsl", {"Neg", "Floor"}),
        ("_lib/plans.py", {"Neg", "Floor", "ThresholdedRelu"}),
    ],
)
def test_a_hash_covers_only_what_its_operator_uses(kernels, file, changed):
    before = find_sources(kernels)
    edit(kernels / file)
    assert {name for name, source in find_sources(kernels).items() if source.hash != before[name].hash} == changed


@pytest.mark.parametrize("name", ['f"_lib/{kind}.wgsl"', '"_lib/" + kind + ".wgsl"', '"_lib/%s.wgsl" % kind'])
def test_a_name_that_is_made_while_planning_keeps_its_file(kernels, name):
    folder = write_folder(kernels / "Own", f'op = Operator("Own", inputs=[], outputs=[])\nshader = lambda kind: {name}')
    assert "_lib/zero.wgsl" in find_sources(folder)["Own"].files


@thorough
def test_a_family_runs_and_keeps_the_winners_that_an_edit_does_not_touch(kernels):
    flags = ("--kernels", kernels / "unary", "--budget", 0.01)
    assert [len(each["winners"]) for each in farm_json("tune", *flags)["cases"]] == [1, 1, 1]
    edit(kernels / "_lib/zero.wgsl")
    results = farm_json("run", *flags, "--tuned")["results"]
    assert {each["op"]: (each["status"], bool(each["tunables"]), len(each["warnings"])) for each in results} == {
        "Neg": ("ok", True, 0),
        "Floor": ("ok", True, 0),
        "ThresholdedRelu": ("ok", False, 1),
    }
    assert (
        "ThresholdedRelu: a tuning winner is stale" in farm("run", *flags, "--tuned", "--op", "ThresholdedRelu").stderr
    )


def test_two_folders_cannot_define_one_operator(kernels):
    write_folder(kernels / "fast", 'op = Operator.like("Floor")')
    assert "both define Floor" in refusal(kernels=kernels)
