"""What the random shapes of products and attention do not reach, and that their checks expose what they should."""

from dataclasses import replace

import pytest

from farm.measure.measurer import Measurer
from farm.ops import Invalid
from farm.ops.loader import load_operator
from farm.ops.problem import demand, pose
from tests.support.bench import BLOBS, broken, built_in, check, make_case, make_job
from tests.support.dawn import dawn_offer

HALF = "float16"
DEEP = {
    "MatMul": lambda: make_case("MatMul", {"a": (HALF, [2, 30_000]), "b": (HALF, [30_000, 4])}),
    "Conv": lambda: make_case("Conv", {"x": (HALF, [1, 2000, 4, 4]), "w": (HALF, [2, 2000, 3, 3])}),
    "MatMulNBits": lambda: quantised(HALF, 2, 16_384, 4),
}


def quantised(dtype, rows, depth, columns, **attrs):
    blocks = [columns, depth // 32]
    inputs = {"aT": (dtype, [rows, depth]), "bT": ("uint8", [*blocks, 16]), "scalesT": (dtype, blocks)}
    return make_case("MatMulNBits", inputs, **{"K": depth, "N": columns, "block_size": 32, **attrs})


def heads(queries, keys, size=8, dtype=HALF, **more):
    inputs = {"q": (dtype, [1, 2, queries, size]), **dict.fromkeys("kv", (dtype, [1, 1, keys, size]))}
    return make_case("Attention", inputs, **more)


def grouped(**more):
    inputs = {name: ("float32", [1, 2, 8]) for name in ("queryT", "keyT", "valueT")} | {"seqlensKT": ("int32", [1])}
    return make_case("GroupQueryAttention", inputs | more.pop("inputs", {}), num_heads=2, kv_num_heads=2, **more)


@pytest.mark.parametrize("op", DEEP)
def test_one_term_dropped_from_one_long_sum_shows(op):
    if op == "MatMulNBits":
        edit = (
            "runs.wgsl",
            "terms.fours[2u * n] = eight[0];",
            "terms.fours[2u * n] = eight[0] * vec4(f32(row + k + n != 0u), 1, 1, 1);",
        )
    else:
        edit = (
            "plain_run.wgsl",
            "left(batch, row + m, k);",
            "left(batch, row + m, k) * vec4(f32(k + m + column != 0u), 1, 1, 1);",
        )
    assert "terms of ±1" in broken(op, DEEP[op](), *edit)


def test_sums_that_are_kept_in_float16_are_wrong():
    case = make_case("MatMul", {"a": (HALF, [8, 512]), "b": (HALF, [512, 64])})
    adding = "sums[m * WIDE + four] += rows[m][n] * terms;"
    broken(
        "MatMul",
        case,
        "plain_run.wgsl",
        adding,
        f"{adding} sums[m * WIDE + four] = Four(vec4<f16>(sums[m * WIDE + four]));",
    )


def test_float32_terms_that_are_rounded_to_float16_are_wrong():
    case = make_case("MatMul", {"a": ("float32", [8, 512]), "b": ("float32", [512, 64])})
    broken("MatMul", case, "plain_run.wgsl", "left(batch, row + m, k);", "Four(vec4<f16>(left(batch, row + m, k)));")


def test_one_key_dropped_from_thousands_shows():
    assert "even weights" in broken(
        "Attention", heads(1, 4000), "attend.wgsl", "(key < work.total)", "(key != 1234u) & (key < work.total)"
    )


def test_one_element_dropped_from_a_head_shows():
    dropping = "of_head(get_keys(place_of(work, key + k * TEAM, KEY_STRIDES) + four * 4u + LANES), four)"
    broken("Attention", heads(2, 300, 128), "attend.wgsl", dropping, f"{dropping} * vec4(f32(four != 7u), 1, 1, 1)")


@pytest.mark.parametrize(
    "lacking", [{}, {"f16": False, "subgroups": False, "max_workgroup_size": 64, "max_workgroup_bytes": 16384}]
)
@pytest.mark.parametrize(
    ("op", "make"),
    [
        ("MatMul", lambda: make_case("MatMul", {"a": (HALF, [1, 3001]), "b": (HALF, [3001, 37])})),
        ("MatMul", lambda: make_case("MatMul", {"a": ("float32", [40, 1100]), "b": ("float32", [1100, 70])})),
        ("MatMulNBits", lambda: quantised(HALF, 1, 2080, 9)),
        ("Attention", lambda: heads(1, 700, 128)),
    ],
)
def test_long_sums_are_cut_into_parts_with_and_without_features(op, make, lacking):
    result = check(op, make(), software=False, **lacking)
    assert result.status == "ok", result.reason


@pytest.mark.parametrize("lacking", [{}, {"f16": False}])
def test_one_row_reads_float16_scales_with_and_without_the_feature(lacking):
    result = check(
        "MatMulNBits", quantised(HALF, 1, 2080, 19), "one_row", {"THREAD_COLUMNS": 8}, software=False, **lacking
    )
    assert result.status == "ok", result.reason


def test_matrices_are_right_where_subgroups_are_wider_than_planned():
    source = built_in()["MatMul"]
    planner = source.files["products/tiling.py"]
    assert planner.count("(8, 4, 4) if") == 1
    narrow = replace(
        source, files={**source.files, "products/tiling.py": planner.replace("(8, 4, 4) if", "(1, 2, 2) if")}
    )
    case = make_case("MatMul", {"a": (HALF, [40, 40]), "b": (HALF, [40, 40])})
    dawn = Measurer(dawn_offer(), BLOBS.__getitem__)
    try:
        [result] = dawn.run(make_job(narrow, case, check_only=True))
    finally:
        dawn.device.close()
    assert (result.status, result.variant) == ("ok", "matrices"), result.reason


@pytest.mark.parametrize(
    ("op", "make", "name"),
    [
        ("Attention", lambda: heads(2, 2, outputs=["y", "qk_matmul_output"]), "qk_matmul_output"),
        ("GroupQueryAttention", lambda: grouped(do_rotary=1), "do_rotary"),
        ("GroupQueryAttention", lambda: grouped(inputs={"headSinkT": ("float32", [2])}), "headSinkT"),
    ],
)
def test_a_rare_attribute_is_a_skip_that_names_it(op, make, name):
    result = check(op, make())
    assert result.status == "skipped" and name in result.reason


@pytest.mark.parametrize(
    ("op", "make", "flops"),
    [
        ("MatMul", DEEP["MatMul"], 2 * 2 * 30_000 * 4),
        ("Conv", DEEP["Conv"], 2 * 8 * 18_000),
        ("Attention", lambda: heads(4, 4), 2 * 16 * 32),
        ("Attention", lambda: heads(4, 4, is_causal=1), 2 * 10 * 32),
    ],
)
def test_flops_count_only_what_must_be_done(op, make, flops):
    operator = load_operator(built_in()[op])
    assert demand(operator, pose(operator, make())).flops == flops


@pytest.mark.parametrize(
    ("field", "make"),
    [
        ("b.shape", lambda: make_case("MatMul", {"a": (HALF, [2, 3]), "b": (HALF, [4, 2])})),
        ("b.dtype", lambda: make_case("Gemm", {"a": (HALF, [2, 3]), "b": ("float32", [3, 2])})),
        ("alpha", lambda: make_case("Gemm", dict.fromkeys("ab", ("int32", [2, 2])), alpha=2**31 - 1)),
        ("bits", lambda: quantised(HALF, 1, 32, 1, bits=3)),
        ("bT.shape", lambda: quantised(HALF, 1, 32, 1, bits=8)),
        ("group", lambda: make_case("Conv", {"x": (HALF, [1, 4, 3]), "w": (HALF, [2, 3, 1])})),
        ("totalSequenceLengthT", lambda: grouped(totalSequenceLengthT=9)),
    ],
)
def test_an_undefined_case_names_its_field(field, make):
    with pytest.raises(Invalid, match=field):
        make()
