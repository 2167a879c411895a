"""Dawn is Chrome's compiler, and stricter than wgpu's."""

import random
from contextlib import closing, suppress
from itertools import product

import pytest

from farm.cases.scaffold import create_operator
from farm.cases.selection import select_cases
from farm.measure.plain import Layout, arithmetic_program, peaks_of, plain_program, spin_program
from farm.model.paths import shipped
from farm.ops import Capabilities, Unsupported
from farm.ops.folders import find_sources
from farm.ops.loader import load_operator
from farm.ops.lowering import build_program
from farm.ops.problem import pose
from farm.runtimes.choice import open_device
from tests.support.bench import built_in
from tests.support.dawn import dawn_offer
from tests.support.effort import THOROUGH
from tests.support.variants import VARIANTS, random_case, random_tunables, share, variants_of

# The last one gives a small case windows and a folded grid.
LIMITS = [{}, {"max_workgroup_size": 1024}, {"max_binding_bytes": 8448, "max_groups_per_dimension": 24}]
GPUS = [
    Capabilities(f16=f16, subgroups=subgroups, software=software, **limits)
    for f16, subgroups, software, limits in product([False, True], [False, True], [False, True], LIMITS)
]
TRIES = 300
SLOW_TO_COMPILE = ("products", "fused_attention")
# The other operators' variants are compiled once each.
IN_DEPTH = share(1, 1 if THOROUGH else 3)


@pytest.fixture(scope="module")
def dawn():
    with closing(open_device(dawn_offer())) as device:
        yield device


@pytest.fixture(scope="module")
def benchmark_cases():
    return select_cases(built_in(), suite="all").cases


def dtype_of(problem):
    """Of the first input that is not a mask, if there is one."""
    return min((each.dtype for each in problem.inputs.values()), key=lambda dtype: dtype == "bool")


def traits(problem, gpu, tunables):
    dtype = dtype_of(problem)
    return {(dtype, gpu.f16), (dtype, gpu.subgroups, "subgroups"), *gpu.model_dump().items(), *tunables.items()}


@pytest.mark.parametrize(("op", "variant"), VARIANTS)
def test_every_built_in_variant_compiles(dawn, benchmark_cases, op, variant):
    """Each dtype with and without each feature, and each value of a capability or a tunable."""
    if variant == "matrices":
        pytest.skip("only Dawn runs it, so the random shapes compile it there")
    source, rng = built_in()[op], random.Random(f"{op} {variant}")
    operator = load_operator(source)
    listed = [each.case for each in benchmark_cases if each.op == op]
    covered, drawn = set(), set()
    for _ in range(TRIES):
        if covered and (op not in IN_DEPTH or (source.home in SLOW_TO_COMPILE and not THOROUGH)):
            return
        gpu = rng.choice(GPUS)
        case = random_case(op, variant, rng, gpu.max_workgroup_size)
        problem = pose(operator, rng.choice(listed) if listed and rng.random() < 0.3 else case)
        drawn.add(dtype_of(problem))
        tunables = random_tunables(operator.tunables, rng)
        if not traits(problem, gpu, tunables) <= covered:
            with suppress(Unsupported):
                program = build_program(source, problem, gpu, tunables, variant)
                dawn.compile(program)
                covered |= traits(problem, gpu, tunables) if program.steps else set()
    assert covered, "never reached"
    if variant == variants_of(op)[-1]:
        assert {*product(drawn, [False, True]), ("subgroups", False), ("subgroups", True)} <= covered


def test_the_examples_the_starter_and_the_farms_own_shaders_compile(dawn, tmp_path):
    gpu = dawn_offer().capabilities
    for folder in (
        shipped("examples") / "Softmax",
        shipped("examples") / "MatMul",
        create_operator(tmp_path / "New")[0],
    ):
        sources = find_sources(folder)
        source = sources[folder.name]
        cases = select_cases(sources, [folder], suite="all").cases
        assert cases
        for each in cases:
            dawn.compile(build_program(source, pose(load_operator(source), each.case), gpu, {}))
    for motion in ("copy", "read"):
        dawn.compile(plain_program(motion, 1 << 20, Layout(64, 2), gpu))
    dawn.compile(spin_program(100, gpu))
    for peak in peaks_of(gpu):
        dawn.compile(arithmetic_program(peak, 1e9, gpu)[0])
