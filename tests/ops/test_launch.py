"""Whole WGSL modules, run as they are. tests/runtimes/test_web_runtimes.py repeats this under the other runtimes."""

import struct

import pytest

from farm.ops.loader import load_operator
from farm.ops.lowering import build_program
from farm.ops.problem import pose
from farm.ops.wgsl.layout import packed
from farm.ops.wgsl.module import Module
from tests.support.bench import offer
from tests.support.folders import case_of, own_source, run_case, write_folder

# y[c, b, a] = gain * x[a, b, c] + shift[2], with a fault in every field that is put in the wrong place.
TURN = """/* A module with its own /* nested */ ideas. */
alias Real = f32;
const EXTRA = 1u;
struct Gain { unused: f32, @align(16) by: Real }
struct Params {
    on: i32,
    sides: vec3<u32>,
    @align(16) @size(32) gain: Gain,
    shift: array<vec4f, EXTRA + 1>,
}
@id(7) override SIDE: u32 = 2;
override NEGATE = false;
@group(2) @binding(5) var<uniform> params: Params;
@group(0) @binding(3) var<storage> source: array<Real>;
@binding(0) @group(2) var<storage, read_write> sink: array<f32>;
@group(0) @binding(3) var<storage, read_write> other: array<u32>;
var<workgroup> huge: array<u32, 60000>;
var<workgroup> tile: array<f32, SIDE * SIDE * 2>;

@compute @workgroup_size(1) fn unrelated() { other[0] = huge[0]; }

@compute @workgroup_size(SIDE, SIDE, 2)
fn turn(@builtin(global_invocation_id) at: vec3u, @builtin(local_invocation_index) own: u32) {
    let n = params.sides;
    if any(at >= n) || params.on != -1 { return; }
    tile[own] = params.gain.by * source[(at.x * n.y + at.y) * n.z + at.z] + params.shift[1].z + params.gain.unused;
    sink[(at.z * n.y + at.y) * n.x + at.x] = select(tile[own], -tile[own], NEGATE);
}
"""
PYTHON = """op = Operator("Turn", inputs=["x"], outputs=["y"], tunables={"SIDE": [4, 64]})
op.shapes(lambda p: {"y": Tensor("float32", p["x"].shape[::-1])})
op.reference(lambda p, i: {"y": -(2 * i["x"].T.astype(np.float64) + 6)})
op.tolerance(lambda p, i: Tolerance(1e-6))
@op.variant
def only(p, gpu, t):
    grid = tuple(map(ceil_div, p["x"].shape, (t["SIDE"], t["SIDE"], 2)))
    params = {"on": -1, "sides": p["x"].shape, "gain": {"by": 2}, "shift": np.arange(7.0)}
    step = launch("turn.wgsl", entry="turn", grid=grid, bind={"source": "x", "sink": "y"},
                  uniforms={"params": params}, overrides={"SIDE": t["SIDE"], "NEGATE": True})
    return Plan([step])
"""
CASE = case_of({"x": ("float32", [9, 6, 5])}, {"y": ("float32", [5, 6, 9])})


@pytest.fixture
def turn(tmp_path):
    def edited(old="", new="", wgsl=TURN):
        assert old in PYTHON
        return write_folder(tmp_path / "Turn", PYTHON.replace(old, new), turn=wgsl)

    return edited


def test_a_module_runs_byte_for_byte_and_is_timed(turn):
    source = own_source(turn())
    [step] = build_program(source, pose(load_operator(source), CASE), offer().capabilities, {}).steps
    assert step.wgsl == TURN
    result = run_case(turn(), CASE)
    assert (result.status, result.reason) == ("ok", None) and result.median_us
    other = run_case(turn(), CASE, tunables={"SIDE": 2}, check_only=True)
    assert other.status == "ok" and other.kernel_hash != result.kernel_hash


def test_other_values_are_another_program_and_a_wrong_one(turn):
    right, wrong = (run_case(turn('"by": 2', by), CASE, check_only=True) for by in ('"by": 2', '"by": 3'))
    assert wrong.status == "wrong" and wrong.kernel_hash != right.kernel_hash


def test_a_workgroup_that_an_override_makes_too_large_is_a_skip(turn):
    result = run_case(turn(), CASE, tunables={"SIDE": 64})
    assert result.status == "skipped" and "64 × 64 × 2 threads" in result.reason


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"source": "x"', '"sauce": "x"', "`bind` cannot set 'sauce' (did you mean 'source'?)"),
        ('"source": "x", ', "", "the entry point uses source"),
        ('"sink": "y"', '"sink": "z"', "there is no buffer 'z'"),
        ('"sink": "y"', '"sink": "x"', "x is bound twice"),
        ('"sink": "y"', '"sink": "y", "other": "y"', "two variables at @group(0) @binding(3)"),
        ('entry="turn"', 'entry="main"', "no compute entry point 'main'"),
        ('entry="turn", ', "", "2 compute entry points"),
        ('"on": -1', '"of": -1', "params has no field 'of'"),
        ('"on": -1', '"on": 0.5', "params.on is i32, which cannot hold 0.5"),
        ('"sides": p["x"].shape', '"sides": (1, -1)', "params.sides[1] is u32, which cannot hold -1"),
        ('"by": 2', '"by": "2"', "params.gain.by is f32, which cannot hold '2'"),
        ("arange(7.0)", "arange(9.0)", "no room for 3 elements"),
        ('"NEGATE": True', '"NEGATE": 2', "NEGATE is bool, which cannot hold 2"),
        ('"NEGATE"', '"NEGATED"', "`overrides` cannot set 'NEGATED'"),
        ("grid=grid", "grid=(1.5, 1)", "`grid` takes one to three counts"),
        ('Tensor("float32", p', 'Tensor("int32", p', "sink is array<f32>, but y is int32"),
    ],
)
def test_a_wrong_name_or_type_is_an_error_at_the_authors_line(turn, old, new, cause):
    result = run_case(turn(old, new), CASE)
    assert result.status == "error" and "Turn/op.py:10: " in result.reason and cause in result.reason
    for declared in ("fn turn", "var<storage, read_write> sink: array<f32>", "sides: vec3<u32>", "override SIDE: u32"):
        assert declared in result.reason.partition("declares")[2]


def test_the_compilers_error_is_at_the_shaders_own_line(turn):
    result = run_case(turn(wgsl=TURN.replace("let n = params.sides", "let n = nonsense")), CASE)
    assert result.status == "error" and "Turn/turn.wgsl:24: " in result.reason


COPY = """op = Operator("Copy", inputs=["x"], outputs=["y"])
op.shapes(lambda p: {"y": p["x"]})
op.reference(lambda p, i: {"y": i["x"]})
@op.variant
def only(p, gpu, t):
    first = dispatch("first.wgsl", [read("x"), write("between")], groups=1, threads=p["x"].size)
    second = launch("copy.wgsl", grid=2, bind={"a": "SOURCE", "b": "y"})
    return Plan([first, second], scratch={"between": p["x"]})
"""


@pytest.mark.parametrize(
    ("space", "source", "body", "fault"),
    [
        ("storage, read_write", "between", "if i < arrayLength(&b) { b[i] = a[i]; }", None),
        ("storage, read_write", "x", "if i < arrayLength(&a) { b[i] = a[i]; }", None),
        ("storage", "x", "if i < 100 { b[i] = a[i]; }", "never written"),
        ("storage", "x", "if i < 102 { b[i] = a[i]; }", "y was written past the end"),
        ("storage, read_write", "x", "if i < 101 { b[i] = a[i]; a[i] = 0; }", "the input x[0] was changed"),
    ],
)
def test_it_shares_a_plan_and_the_checks_with_dispatch(tmp_path, space, source, body, fault):
    module = f"""@group(0) @binding(0) var<{space}> a: array<f32>;
        @group(0) @binding(1) var<storage, read_write> b: array<f32>;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {{ let i = id.x; {body} }}"""
    first = "fn main(group: u32, i: u32) { between[i] = x[i]; }"
    folder = write_folder(tmp_path / "Copy", COPY.replace("SOURCE", source), copy=module, first=first)
    result = run_case(folder, case_of({"x": ("float32", [101])}, {"y": ("float32", [101])}))
    assert result.status == ("wrong" if fault else "ok") and (fault or "") in (result.reason or "")


def test_a_small_tensor_may_be_a_uniform_and_directives_may_share_a_line(tmp_path):
    if not offer().capabilities.subgroups:
        pytest.skip("needs subgroups")
    module = """enable subgroups; // for the sum
        @group(0) @binding(0) var<uniform> a: array<vec4f, 2>;
        @group(1) @binding(0) var<storage, read_write> b: array<vec4f>;
        @compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u) { b[id.x] = subgroupAdd(a[id.x]); }"""
    folder = write_folder(tmp_path / "Copy", COPY.replace("SOURCE", "x").replace("first, ", ""), copy=module)
    result = run_case(folder, case_of({"x": ("float32", [8])}, {"y": ("float32", [8])}))
    assert (result.status, result.reason) == ("ok", None)


def test_layouts_follow_the_specification():
    module = Module(
        "struct A { u: f32, v: f32, w: vec2<f32>, @size(16) x: f32 }"
        "struct B { a: vec2f, b: vec3<f32>, c: f32, d: f16, @align(16) e: A, f: mat3x3f, g: array<A, 1u << 1u>,"
        "h: i32 }"
        "var<uniform> b: B;"
    )
    kind = module.type_of(module.declarations["b"])
    assert [offset for offset, _ in kind.members.values()] == [0, 16, 28, 32, 48, 80, 128, 192] and kind.size == 208
    content = packed(kind, {"d": 1.5, "f": [[1, 2, 3], [4]], "g": [{}, {"x": 9}]}, "b")
    assert struct.unpack_from("<e", content, 32) + struct.unpack_from("<f", content, 176) == (1.5, 9)
    assert struct.unpack_from("<6f", content, 80) == (1, 2, 3, 0, 4, 0)
