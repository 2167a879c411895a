from benchmarks.slowed_kernels import write_slowed
from farm.cases.selection import select_cases
from farm.model.case import Case
from farm.ops import Capabilities
from farm.ops.folders import find_sources
from farm.ops.loader import load_operator
from farm.ops.lowering import build_program
from farm.ops.problem import pose


def test_every_smoke_case_can_be_slowed(tmp_path):
    """The benchmark edits the built-in kernels' text, so it must keep up with them."""
    cases = select_cases(find_sources(), suite="smoke").cases
    sources = find_sources(write_slowed(tmp_path, cases, {each.case.name: 777 for each in cases}))
    for each in cases:
        as_a_worker_gets_it = Case.model_validate_json(each.case.to_blob())
        problem = pose(load_operator(sources[each.op]), as_a_worker_gets_it)
        program = build_program(sources[each.op], problem, Capabilities(f16=True, subgroups=True), {})
        assert "const SPINS = 777u;" in program.steps[-1].wgsl, each.case.name
