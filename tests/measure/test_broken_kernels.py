"""Each check can fail: deliberately broken kernels end as `wrong`, with no time."""

import numpy as np
import pytest

from farm.ops.program import GUARD
from farm.ops.source import Source
from farm.runtimes.loaded import Loaded
from tests.support.bench import make_case, make_job, measurer, released

COPY = """
from farm import ops

op = ops.Operator("Copy", inputs=["x"], outputs=["y"])
op.shapes(lambda problem: {"y": problem["x"]})
op.reference(lambda problem, inputs: {"y": inputs["x"]})


@op.variant
def only(problem, gpu, tunables):
    bindings = [ops.read("x"), ops.write("y"), ops.write("memory"), ops.write("spare")]
    step = ops.dispatch("copy.wgsl", bindings, groups=1, threads=128, COUNT=problem["x"].size)
    spare = {"spare": ops.Tensor("float32", (128,))}
    return ops.Plan([step], scratch=spare, state={"memory": ops.Tensor("float32", (256,))})
"""


def run_copy(body, **settings):
    shader = f"fn main(group: u32, i: u32) {{\n{body}\n}}"
    source = Source("Copy", {"Copy/op.py": COPY, "Copy/copy.wgsl": shader}, "mine")
    case = make_case("CumSum", {"x": ("float32", [101])}, axis=0).model_copy(update={"attrs": {}})
    [result] = measurer().run(make_job(source, case, **settings))
    return result


def run_edited(op, path, old, new, case, variant=None):
    source = released()[op]
    assert source.files[path].count(old) == 1
    [sound] = measurer().run(make_job(source, case, variant, check_only=True))
    if sound.status == "skipped" and not measurer().gpu.f16:
        pytest.skip(sound.reason)
    assert sound.status == "ok"
    edited = Source(op, {**source.files, path: source.files[path].replace(old, new)})
    [result] = measurer().run(make_job(edited, case, variant))
    return result


def assert_wrong(result, *phrases):
    assert result.status == "wrong", result.reason
    assert (result.median_us, result.gbps, result.samples) == (None, None, None)
    for phrase in phrases:
        assert phrase in result.reason


def test_the_sound_copy_passes_and_is_timed():
    result = run_copy("if i < COUNT { y[i] = x[i]; }")
    assert result.status == "ok"
    assert result.gbps == pytest.approx(2 * 404 / result.median_us / 1000)


def test_last_element_unwritten():
    result = run_copy("if i < COUNT - 1u { y[i] = x[i]; }")
    assert_wrong(result, "y[100]", "never written")
    assert (result.mismatch.index, result.mismatch.actual) == ([100], "nan")


@pytest.mark.parametrize("past", [0, 3, 40])
def test_write_past_the_end(past):
    assert_wrong(
        run_copy(f"if i < COUNT {{ y[i] = x[i]; y[COUNT + {past}u] = 1.0; }}"), f"past the end, at word {101 + past}"
    )


def test_write_before_the_start(monkeypatch):
    """No binding reaches there, so only a faulty driver could do it. A write from the host stands in for one."""
    read = Loaded.read

    def stray_and_read(loaded, name):
        loaded.device.write(loaded.buffers["y"], GUARD - 4, np.zeros(4, np.uint8))
        return read(loaded, name)

    monkeypatch.setattr(Loaded, "read", stray_and_read)
    assert_wrong(run_copy("if i < COUNT { y[i] = x[i]; }"), "y was written before the start, at word -1")


def test_write_past_the_end_of_scratch():
    assert_wrong(run_copy("if i < COUNT { y[i] = x[i]; spare[i + 28u] = 1.0; }"), "spare was written past the end")


def test_scratch_taken_for_zero():
    assert_wrong(run_copy("if i < COUNT { y[i] = x[i] + spare[i]; spare[i] = 0.0; }"), "y[0]")


def test_right_only_on_the_first_launch():
    assert_wrong(run_copy("if i < COUNT { y[i] = x[i] + memory[i]; memory[i] = 1.0; }"), "in a timed launch")


def test_works_only_on_the_first_launch():
    assert_wrong(run_copy("if i < COUNT && memory[i] == 0.0 { y[i] = x[i]; memory[i] = 1.0; }"), "never written")


def test_replays_a_remembered_answer():
    body = "if i < COUNT { if memory[i] == 0.0 { memory[i] = x[i]; } y[i] = memory[i]; }"
    assert_wrong(run_copy(body), "shifted inputs")


def test_check_only_also_launches_twice():
    result = run_copy("if i < COUNT { y[i] = x[i] + memory[i]; memory[i] = 1.0; }", check_only=True)
    assert_wrong(result, "launched again")


def test_one_term_dropped_from_a_long_float16_sum():
    case = make_case("CumSum", {"x": {"dtype": "float16", "shape": [60000], "seed": 1}}, axis=0)
    old = "let inside = is_inside(place, item);"
    new = "let inside = is_inside(place, item) && (step_of(place, item) != 59000u || LENGTH != 60000u);"
    result = run_edited("CumSum", "CumSum/tile.wgsl", old, new, case, "general")
    assert_wrong(result, "y[59000]", "small integers")


def test_float16_summed_in_float16():
    case = make_case("CumSum", {"x": {"dtype": "float16", "shape": [4096], "seed": 1}}, axis=0)
    # Masking, because a compiler may drop a conversion to float16 and back.
    rounded = "cell{{ item }} + bitcast<f32>(bitcast<u32>(before) & 0xffffe000u)"
    assert_wrong(run_edited("CumSum", "CumSum/scan.wgsl", "cell{{ item }} + before", rounded, case, "general"))


@pytest.mark.parametrize("b", [[1 << 12], [1]])
def test_equal_always_false(b):
    case = make_case("Equal", {"a": ("float32", [1 << 12]), "b": ("float32", b)})
    result = run_edited("Equal", "Equal/compare.wgsl", "(Cell(left == right) & is_number) | both_zero", "Cell()", case)
    assert_wrong(result, "expected 1, got 0")


def test_equal_that_takes_nan_for_a_number():
    case = make_case("Equal", {"a": ("float32", [999]), "b": ("float32", [999])})
    result = run_edited("Equal", "Equal/compare.wgsl", " & is_number", "", case)
    assert_wrong(result, "special values")


@pytest.mark.parametrize("shape", [[50001], [7, 3001]])
def test_minimum_that_skips_its_tail(shape):
    case = make_case("ReduceMin", {"x": ("float32", shape)}, axes=[-1])
    old = "line * LENGTH < LENGTH)"
    new = f"line * LENGTH < min(LENGTH, {shape[-1] - 1}u))"
    assert_wrong(run_edited("ReduceMin", "ReduceMin/rows.wgsl", old, new, case, "teams"), "minima at the edges")


def test_a_wgsl_mistake_names_the_authors_line():
    result = run_copy("{% for n in range(5) %}\nlet a{{ n }} = 1;\n{% endfor %}\ny[i] = nonsense;")
    assert result.status == "error"
    assert result.reason.startswith("mine/Copy/copy.wgsl:5: ")
    assert "nonsense" in result.reason
