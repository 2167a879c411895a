"""What an author may write, compiled by wgpu and by Dawn."""

import re
from contextlib import closing

import pytest

from farm.model.adapter import SubgroupMatrix
from farm.ops import Capabilities, Problem, Tensor, Unsupported
from farm.ops.blame import KernelError
from farm.ops.lowering import build_program
from farm.ops.source import Source
from farm.runtimes.choice import open_device
from tests.ops.test_lowering import OP
from tests.support.bench import measurer
from tests.support.dawn import dawn_offer

SUM = "fn main(group: u32, thread: u32) { y[thread] = subgroupAdd(x[thread]); }"
COPY = "fn main(group: u32, thread: u32) { y[thread] = x[thread]; }"
SPELLINGS = [
    "",
    "enable subgroups;",
    "enable f16, subgroups;",
    "enable subgroups, f16,;",
    "  // Mine.\n\t enable\n  subgroups /* of any size */ ;",
    "/* a /* nested */ comment */ enable subgroups; enable subgroups; const A = 1;",
    "// enable subgroups;",
    'const A = 1;\n{% include "common.wgsl" %}',
    "enable subgroups;\nrequires subgroup_id;\ndiagnostic(off, subgroup_uniformity);",
]
INCLUDED = "enable subgroups;\nfn wait() {\n    workgroupBarrier();\n}"


@pytest.fixture(scope="module")
def dawn():
    with closing(open_device(dawn_offer())) as device:
        yield device


@pytest.fixture(params=["wgpu", "dawn"])
def device(request, dawn):
    return dawn if request.param == "dawn" else measurer().device


def build(shader, **gpu):
    source = Source("Own", {"Own/op.py": OP, "Own/own.wgsl": shader, "Own/common.wgsl": INCLUDED}, "mine")
    capabilities = Capabilities(**{"f16": True, "subgroups": True, **gpu})
    return build_program(source, Problem({"x": Tensor("float32", (1000,))}, {}), capabilities, {})


@pytest.mark.parametrize("head", SPELLINGS)
def test_a_directive_may_be_spelt_in_any_way_and_moves_no_line(device, head):
    device.compile(build(f"{head}\n{SUM}"))
    with pytest.raises(KernelError, match=rf"^mine/Own/own.wgsl:{head.count(chr(10)) + 3}: .*`const B = unknown;`"):
        device.compile(build(f"{head}\n{SUM}\nconst B = unknown;"))


@pytest.mark.parametrize("head", SPELLINGS[:-1])
def test_an_unused_directive_needs_no_subgroups(head):
    assert "enable subgroups;" not in build(f"{head}\n{COPY}", subgroups=False).steps[0].wgsl.split("\n")
    with pytest.raises(Unsupported, match="subgroup feature"):
        build(f"{head}\n{SUM}", subgroups=False)


def test_an_unknown_extension_is_the_authors_mistake(device):
    with pytest.raises(KernelError, match=r"^mine/Own/own.wgsl:2: .*enable nonsense;"):
        device.compile(build(f"// Mine.\nenable subgroups, nonsense;\n{SUM}"))


def test_values_that_threads_share_are_uniform(device):
    shader = """
    fn fold(own: f32) -> f32 {
        var sum = own;
        for (var step = subgroup_size / 2u; step > 0u; step /= 2u) { sum += subgroupShuffleXor(sum, step); }
        return sum;
    }
    fn wait() { for (var turn = 0u; turn < num_subgroups; turn++) { workgroupBarrier(); } }
    fn both() -> f32 { wait(); return fold(quadSwapX(1.0)); }
    fn main(group: u32, thread: u32) { y[thread] = both() + f32(subgroup_id + subgroup_invocation_id); }"""
    device.compile(build(shader))
    device.compile(build("fn main(g: u32, t: u32) { let subgroup_size = 4u; y[t] = f32(subgroup_size); }"))


def test_dawn_names_the_barrier_and_the_branch_that_some_threads_take(dawn):
    shader = """{% include "common.wgsl" %}
    fn main(group: u32, thread: u32) {
        {% for n in range(3) %}
        y[thread] = {{ n }}.0;
        {% endfor %}
        if thread > 7u { return; }
        wait();
    }"""
    with pytest.raises(KernelError) as raised:
        dawn.compile(build(shader))
    assert re.match(r"mine/Own/common.wgsl:3: .*uniform control flow: `workgroupBarrier\(\);`", str(raised.value))
    assert re.search(r"mine/Own/own.wgsl:6: [^;]*: `if thread > 7u", str(raised.value))
    assert "generated" not in str(raised.value)


def test_subgroup_matrices_are_a_reason_to_skip_where_there_are_none(dawn):
    shader = f"enable chromium_experimental_subgroup_matrix;\n{COPY}"
    with pytest.raises(Unsupported, match="needs subgroup matrices"):
        build(shader)
    matrices = dawn_offer().capabilities.subgroup_matrices
    assert SubgroupMatrix(component="f16", result="f32", m=8, n=8, k=8) in matrices
    dawn.compile(build(shader, subgroup_matrices=matrices))


def test_kernel_hashes_are_the_released_ones():
    """Or every history would say that the kernel changed."""
    shader = "fn main(g: u32, t: u32) { y[t] = f32(subgroupAdd(f16(subgroup_size))); }"
    assert [build(each).hash[:12] for each in (COPY, shader, f"// Mine.\nenable f16;\n{shader}")] == [
        "63426b782ec4",
        "5cae64079d2b",
        "e8c1b02ca36c",
    ]
