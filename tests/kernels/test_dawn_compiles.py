"""Dawn is Chrome's compiler, and stricter than wgpu's."""

import random
from contextlib import closing, suppress
from itertools import product

import pytest

from farm.cases.scaffold import create_operator
from farm.cases.selection import select_cases
from farm.measure.plain import Layout, plain_program, spin_program
from farm.model.paths import shipped
from farm.ops import Capabilities, Unsupported
from farm.ops.folders import find_sources
from farm.ops.loader import load_operator
from farm.ops.lowering import build_program
from farm.ops.problem import pose
from farm.runtimes.choice import open_device
from tests.support.bench import built_in
from tests.support.dawn import dawn_offer
from tests.support.random_cases import RANDOM_CASE
from tests.support.random_cases.reduction import long_rows
from tests.support.random_cases.shapes import NUMBERS

# The last one gives a small case windows and a folded grid.
LIMITS = [{}, {"max_workgroup_size": 1024}, {"max_binding_bytes": 8448, "max_groups_per_dimension": 24}]
GPUS = [
    Capabilities(f16=f16, subgroups=subgroups, software=software, **limits)
    for f16, subgroups, software, limits in product([False, True], [False, True], [False, True], LIMITS)
]
VARIANTS = [(op, variant) for op, source in built_in().items() for variant in load_operator(source).hooks.variants]
TRIES = 600


@pytest.fixture(scope="module")
def dawn():
    with closing(open_device(dawn_offer())) as device:
        yield device


def traits(problem, gpu, tunables):
    dtype = next(iter(problem.inputs.values())).dtype
    return {(dtype, gpu.f16), (dtype, gpu.subgroups, "subgroups"), *gpu.model_dump().items(), *tunables.items()}


@pytest.mark.parametrize(("op", "variant"), VARIANTS)
def test_every_built_in_variant_compiles(dawn, op, variant):
    """Each dtype with and without each feature, and each value of a capability or a tunable."""
    source, rng = built_in()[op], random.Random(f"{op} {variant}")
    operator = load_operator(source)
    listed = [each.case for each in select_cases(built_in(), suite="all", ops=[op]).cases]
    covered = set()
    for _ in range(TRIES):
        gpu = rng.choice(GPUS)
        case = rng.choice(listed) if rng.random() < 0.3 else RANDOM_CASE[op](rng)
        problem = pose(operator, long_rows(rng, gpu.max_workgroup_size) if variant == "wide" else case)
        tunables = {name: rng.choice(values) for name, values in operator.tunables.items()}
        if not traits(problem, gpu, tunables) <= covered:
            with suppress(Unsupported):
                program = build_program(source, problem, gpu, tunables, variant)
                dawn.compile(program)
                covered |= traits(problem, gpu, tunables) if program.steps else set()
    assert {*((dtype, True) for dtype in NUMBERS), ("f16", False), ("subgroups", True)} <= covered, "never reached"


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
