import math
import random

import pytest

from farm.cases.selection import select_cases
from farm.ops import Capabilities, Problem, Tensor, Unsupported
from farm.ops.blame import KernelError
from farm.ops.folders import find_sources
from farm.ops.loader import load_operator
from farm.ops.lowering import _fold, build_program
from farm.ops.problem import pose
from farm.ops.source import Source
from farm.ops.wgsl.module import Module
from tests.support.bench import built_in, make_case, make_job, measurer, offer, released

OP = """from farm import ops
op = ops.Operator("Own", inputs=["x"], outputs=["y"])
op.shapes(lambda problem: {"y": problem["x"]})
op.reference(lambda problem, inputs: {"y": inputs["x"]})
@op.variant
def only(problem, gpu, tunables):
    return ops.Plan([ops.dispatch("own.wgsl", [ops.read("x"), ops.write("y")], groups=1, threads=64, N=3)])
"""


def build(shader, python=OP, dtype="float32", **limits):
    source = Source("Own", {"Own/op.py": python, "Own/own.wgsl": shader}, "mine")
    return build_program(source, Problem({"x": Tensor(dtype, (1000,))}, {}), Capabilities(**limits), {})


def test_a_folded_grid_holds_every_group_with_few_to_spare():
    rng = random.Random(0)
    for limit in (7, 65535):
        for groups in [1, limit, limit + 1, *(rng.randint(1, min(limit**3, 1 << 31)) for _ in range(500))]:
            grid = _fold(groups, limit)
            assert max(grid) <= limit and 0 <= math.prod(grid) - groups < grid[1] * grid[2]


def test_a_large_tensor_is_windowed_only_through_accessors():
    [step] = build("fn main(g: u32, t: u32) { store_y(t, load_x(t)); }", max_binding_bytes=2100).steps
    assert [(view.buffer, view.offset) for view in step.views] == [("x", 0), ("x", 2048), ("y", 0), ("y", 2048)]
    with pytest.raises(Unsupported, match=r"exceeds the adapter's binding limit.*load_x"):
        build("fn main(g: u32, t: u32) { y[t] = x[t]; }", max_binding_bytes=2100)


@pytest.mark.parametrize(
    ("shader", "options", "reason"),
    [
        ("", {"dtype": "float16"}, "shader-f16"),
        ("fn f() { subgroupAdd(1u); }", {}, "subgroup"),
        ("var<workgroup> tile: array<vec4<f32>, THREADS * 17u>;", {}, "17408 bytes of workgroup memory"),
        ("", {"max_workgroup_size": 32}, "64 threads"),
        ("", {"max_buffer_bytes": 4000}, "largest buffer"),
    ],
)
def test_a_missing_feature_is_a_reason(shader, options, reason):
    with pytest.raises(Unsupported, match=reason):
        build(shader, **options)


def test_a_comment_needs_no_feature():
    assert build("// Could use f16 or subgroupAdd.").steps


def test_workgroup_memory_is_added_up():
    wgsl = """const A = 4u; const B: u32 = A * 2u + 1u; alias Pair = vec2<f16>;
        var<workgroup> a: array<array<f32, A>, B>; var<workgroup> b: atomic<u32>;
        var<workgroup> c: array<Pair, 8>; var<workgroup> d: array<vec3f, 2>; var<workgroup> e: Unknown;
        var<workgroup> f: array<u32, select(1u, 5u, B >= A)>;"""
    module = Module(wgsl)
    assert module.workgroup_bytes(module.declarations.values()) == 144 + 4 + 32 + 32 + 20


@pytest.mark.parametrize(
    ("shader", "python", "message"),
    [
        ("\n\n{{ MISSPELT }}", OP, r"mine/Own/own.wgsl:3: 'MISSPELT' is undefined"),
        ("\n{% for %}", OP, r"mine/Own/own.wgsl:2: "),
        ("", OP.replace("own.wgsl", "gone.wgsl"), r"mine/Own/gone.wgsl: no such shader"),
        ("", OP.replace("groups=1", "groups=1 / 0"), r"mine/Own/op.py:7: ZeroDivisionError"),
        ("", OP + "def (", r"mine/Own/op.py:8: "),
        ("", "", r"mine/Own/op.py: must define `op = Operator"),
        ("", OP.replace('write("y")', 'write("x")'), r"binds 'x'"),
    ],
)
def test_an_authors_mistake_names_the_place(shader, python, message):
    with pytest.raises(KernelError, match=message):
        build(shader, python)


def test_an_authors_print_stays_off_stdout(capsys):
    build("", OP + "print('debugging')")
    assert capsys.readouterr()[:2] == ("", "debugging\n")


def test_a_folder_without_python_replaces_only_its_shaders(tmp_path):
    (tmp_path / "Equal").mkdir()
    (tmp_path / "Equal/compare.wgsl").write_text("// mine")
    sources = find_sources(tmp_path)
    assert sources["Equal"].files.items() - released()["Equal"].files.items() == {("Equal/compare.wgsl", "// mine")}
    assert "Equal/op.py" in sources["Equal"].files
    assert sources["Equal"].folder and sources["Slice"] == built_in()["Slice"]
    assert find_sources(tmp_path / "Equal")["Equal"].hash == sources["Equal"].hash


@pytest.mark.parametrize("gpu", [Capabilities(), Capabilities(software=True)], ids=["hardware", "software"])
def test_every_benchmark_case_has_a_plan_at_webgpus_minimum_limits(gpu):
    cases = select_cases(built_in(), suite="all").cases
    assert len(cases) >= 78
    for selected in cases:
        source = built_in()[selected.op]
        assert build_program(source, pose(load_operator(source), selected.case), gpu, selected.case.tunables).steps


@pytest.mark.parametrize("plain", [False, True])
def test_atomics_read_modify_and_write_where_loads_and_stores_are_not_atomic(plain):
    gpu = {"software": False, "plain_atomic_access": plain}
    case = make_case("CumSum", {"x": ("float32", [40000])}, axis=0)
    source = released()["CumSum"]
    problem = pose(load_operator(source), case)
    [step] = build_program(source, problem, offer().capabilities.model_copy(update=gpu), {}, "lookback").steps
    assert ("atomicLoad" in step.wgsl, "atomicStore" in step.wgsl) == (not plain, not plain)
    [result] = measurer(**gpu).run(make_job(source, case, "lookback", check_only=True))
    assert result.status == "ok"
