"""What random shapes leave out: the choice of variant, few bindings, refusals, and whether the probes reveal faults."""

import numpy as np
import pytest

from farm.model.case import Case
from farm.ops import Invalid
from farm.ops.folders import find_sources
from farm.ops.loader import load_operator
from farm.ops.problem import pose, traffic
from tests.support.bench import built_in, check, make_case, make_job, measurer, offer
from tests.support.random_cases.movement import integers


@pytest.mark.parametrize(
    ("op", "shape", "attrs", "variant"),
    [
        ("Transpose", [9, 3, 64], {"perm": [1, 0, 2]}, "general"),
        ("Transpose", [3, 700], {}, "general"),
        ("Transpose", [700, 3], {}, "tiles"),
        ("Transpose", [2, 67, 3, 40], {"perm": [0, 2, 3, 1]}, "tiles"),
        ("Transpose", [50, 41, 3], {"perm": [1, 0, 2]}, "tiles"),
        ("SpaceToDepth", [1, 3, 20, 24], {"blocksize": 2}, "transpose"),
        ("SpaceToDepth", [1, 3, 70, 84], {"blocksize": 14}, "tiles"),
        ("DepthToSpace", [1, 8, 6, 20], {"blocksize": 2}, "general"),
        ("DepthToSpace", [1, 512, 3, 6], {"blocksize": 16}, "tiles"),
    ],
)
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_each_layout_goes_to_the_variant_that_suits_it(op, shape, attrs, variant, dtype):
    case = make_case(op, {"x" if op == "Transpose" else "input": (dtype, shape)}, **attrs)
    result = check(op, case)
    assert result.status == "ok", result.reason
    assert result.variant == (variant if dtype == "float32" or offer().capabilities.f16 else "general")


@pytest.mark.parametrize("dtype", ["float32", "float16", "int64"])
@pytest.mark.parametrize(("count", "bindings"), [(8, 8), (30, 8), (11, 3)])
def test_parts_may_outnumber_the_bindings(dtype, count, bindings):
    sizes = [2 + n % 3 for n in range(count)]
    joined = make_case("Concat", {f"x{n}": (dtype, [3, size]) for n, size in enumerate(sizes)}, axis=1)
    whole = {"input": (dtype, [3, sum(sizes)]), "split": integers(sizes)}
    parted = make_case("Split", whole, outputs=[f"y{n}" for n in range(count)], axis=1)
    for op, case in (("Concat", joined), ("Split", parted)):
        result = check(op, case, max_bindings=bindings, f16=False)
        assert result.status == "ok", result.reason


def test_split_takes_its_sizes_from_the_declared_outputs():
    def spec(*values):
        return {"dtype": "int32", "shape": [len(values)], "data": list(values)}

    case = Case(name="case", inputs={"input": spec(1, 2, 3, 4)}, outputs={"y0": spec(1), "y1": spec(2, 3, 4)})
    assert check("Split", case).status == "ok"


def test_gather_counts_a_row_that_is_named_twice_once():
    case = make_case("Gather", {"data": ("float32", [1000, 64]), "indices": ("int32", [1000])})
    op = load_operator(built_in()["Gather"])
    read, written = traffic(op, pose(op, case))
    distinct = np.unique(np.random.default_rng(0).integers(1000, size=1000)).size
    assert (read, written) == (pytest.approx(distinct * 256 + 4000, rel=0.05), 256_000)


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "field"),
    [
        ("Transpose", {"x": [2, 3]}, {"perm": [0]}, "attrs.perm"),
        ("DepthToSpace", {"input": [1, 6, 2, 2]}, {"blocksize": 2}, "attrs.blocksize"),
        ("Concat", {"a": [2, 3], "b": [3, 3]}, {"axis": 1}, "inputs.b.shape"),
        ("Split", {"input": [5]}, {"split": [2, 2], "outputs": ["y0", "y1"]}, "attrs.split"),
        ("Expand", {"input": [2]}, {"shape": [3]}, "attrs.shape"),
        ("Gather", {"data": [2], "indices": [2]}, {}, "inputs.indices.dtype"),
        ("Pad", {"data": [2]}, {"pads": [-2, -1]}, "attrs.pads"),
        ("Pad", {"data": [0]}, {"pads": [1, 1], "mode": "edge"}, "attrs.pads"),
    ],
)
def test_what_onnx_does_not_define_is_refused(op, inputs, attrs, field):
    with pytest.raises(Invalid) as refusal:
        make_case(op, {name: ("float32", shape) for name, shape in inputs.items()}, **attrs)
    assert refusal.value.field == field


ROWS = {"data": ("float32", [2, 9, 4]), "indices": ("int64", [8])}
# It changes only the values whose exponent is small, which normal random ones never are.
FLUSHED = "return select(values, vec4(0u), (values & vec4(0x70000000u)) == vec4(0u));"


@pytest.mark.parametrize(
    ("op", "inputs", "shader", "right", "wrong", "probe"),
    [
        ("Transpose", {"x": ("float32", [300])}, "copy.wgsl", "return values;", FLUSHED, "random bits"),
        ("Gather", ROWS, "gather.wgsl", "index < LENGTH", "index <= LENGTH", "past the ends"),
        ("Gather", ROWS, "gather.wgsl", "INDEX_WORDS == 2u", "false", "past the ends"),
    ],
)
def test_a_probe_reveals_what_the_timed_inputs_hide(tmp_path, op, inputs, shader, right, wrong, probe):
    source = built_in()[op]
    text = source.files[source.find(shader)]
    assert right in text
    (tmp_path / "movement").mkdir()
    (tmp_path / "movement" / shader).write_text(text.replace(right, wrong))
    case = make_case(op, inputs, **({"axis": 1} if op == "Gather" else {}))
    [result] = measurer().run(make_job(find_sources(tmp_path / "movement")[op], case, check_only=True))
    assert result.status == "wrong" and probe in result.reason, result.reason
