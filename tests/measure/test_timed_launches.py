"""Every timed launch does the work, and is right: on timestamps, cold or hot, and in batches."""

import pytest

from farm.measure.measurer import Measurer
from farm.measure.placement import Placements
from farm.measure.roof import require_plausible
from farm.model.errors import FarmError
from tests.support.bench import BLOBS, measurer, offer
from tests.support.operators import floats, job_of, measure, operator

LIKE_X = '{"kept": p["x"]}'
COUNTER = '{"launches": Tensor("uint32", p["x"].shape)}'
WORK = "x[i] + f32(toil(i))"
MODES = {"hot": {}, "cold": {"software": False}, "wall": {"timestamps": False}, "batched": {"coarse": True}}


@pytest.fixture(params=MODES)
def gpu(request, small_eviction):
    return MODES[request.param]


# Each shortcut spoils its answer, so that taking it shows without a look at the clock.
@pytest.mark.parametrize(
    "source",
    [
        operator("launches[i] += 1u; y[i] = select(x[i], 7.0, y[i] == x[i]);", state=COUNTER),
        operator(
            "launches[i] += 1u; y[i] = select(x[i], 7.0, kept[i] == x[i] && bitcast<u32>(y[i]) != 0xfb5afb5au);"
            " kept[i] = x[i];",
            scratch=LIKE_X,
            state=COUNTER,
        ),
    ],
    ids=["output", "scratch"],
)
def test_no_timed_launch_finds_the_answer_of_the_one_before(source, gpu):
    result = measure(source, gpu)
    assert (result.status, result.reason) == ("ok", None)


@pytest.mark.parametrize(
    ("x", "patience"), [(floats(), 0), (floats(dist="constant", value=3), 12)], ids=["free", "constant and late"]
)
def test_an_answer_kept_in_state_earns_the_time_of_the_real_work(x, patience):
    """The work takes a hundred times as long as a launch, so a tenth is no matter of luck."""
    honest = measure(operator(f"y[i] = {WORK};"), x=x)
    body = f"launches[i] += 1u; if kept[i] != x[i] || launches[i] < {patience}u {{ kept[i] = {WORK}; }} y[i] = kept[i];"
    remembering = operator(body, state='{"launches": Tensor("uint32", (100,)), "kept": p["x"]}')
    job = job_of(remembering, budget_s=0.5, x=x)
    for kind, count in (("measure", 1), ("tune", 1), ("ab", 2)):
        for result in measurer().run(job.model_copy(update={"kind": kind, "candidates": job.candidates * count})):
            assert all(each.median_us > honest.median_us / 10 for each in (result, *result.trials))


@pytest.mark.parametrize("launch", [4, 9])
def test_one_wrong_word_in_one_launch_is_found(gpu, launch):
    body = f"launches[i] += 1u; y[i] = select(x[i], 7.0, launches[i] == {launch}u && i == 58u);"
    result = measure(operator(body, state=COUNTER), gpu)
    assert (result.status, result.median_us) == ("wrong", None)
    assert (result.mismatch.index, result.mismatch.actual) == ([58], "7.0")
    assert result.mismatch.check == "timed inputs, in a timed launch"


def test_launches_that_carry_state_are_checked_where_the_timed_ones_start_from_zero():
    body = f"launches[i] += 1u; if launches[i] == 1u {{ kept[i] = {WORK}; }} y[i] = kept[i] + f32(launches[i] == 8u);"
    state = '{"launches": Tensor("uint32", (100,)), "kept": p["x"]}'
    assert measure(operator(body, state=state), x=floats(dist="constant", value=3)).status == "wrong"


@pytest.mark.parametrize("buffer", ["y", "kept", "launches"])
def test_a_stray_write_in_one_timed_launch_is_found(buffer):
    stray = f"if launches[i] == 9u && i == 0u {{ {buffer}[COUNT + 5u] = 1; }}"
    result = measure(operator(f"launches[i] += 1u; y[i] = x[i]; {stray}", scratch=LIKE_X, state=COUNTER))
    assert result.status == "wrong"
    assert f"{buffer} was written past the end, at word 105" in result.reason


def test_a_write_past_the_end_of_state_is_found_without_timing():
    result = measure(operator("y[i] = x[i]; kept[i + 1u] = 1.0;", state=LIKE_X), check_only=True)
    assert "kept was written past the end, at word 100" in result.reason


def test_an_output_that_varies_within_its_tolerance_is_right():
    wobbly = "launches[i] += 1u; y[i] = x[i] + 1e-4 * f32(launches[i] % 5u) * select(1.0, {}, launches[i] == 9u);"
    more = "op.tolerance(lambda p, i: Tolerance(absolute=1e-3))"
    assert measure(operator(wobbly.format("1.0"), state=COUNTER, more=more)).status == "ok"
    assert measure(operator(wobbly.format("3.0"), state=COUNTER, more=more)).status == "wrong"


def test_a_time_far_under_the_roof_is_an_error_until_the_traffic_is_declared():
    first = {"body": "y[i] = x[i];", "reference": 'i["x"][:4]', "output": 'Tensor("float32", (4,))'}
    large = floats(1 << 24, dist="constant", value=2)
    result = measure(operator(**first), x=large)
    assert (result.status, result.median_us) == ("error", None)
    assert "implausible time" in result.reason and "@op.traffic" in result.reason
    assert measure(operator(**first, more="op.traffic(lambda p: (16, 16))"), x=large).status == "ok"


@pytest.mark.parametrize("claim", [(401, 400), (400, 401), (-1, 400)])
def test_traffic_beyond_the_tensors_is_an_error_that_names_the_hook(claim):
    result = measure(operator("y[i] = x[i];", more=f"op.traffic(lambda p: {claim})"))
    assert result.status == "error"
    assert result.reason.startswith("folder/Mine/op.py:18: @op.traffic claims ")


def test_a_card_with_no_room_for_a_second_placement_still_checks_each_launch(monkeypatch):
    monkeypatch.setattr(Placements, "_buffers", lambda *_: None)
    tight = Measurer(offer(), BLOBS.__getitem__)
    body = "launches[i] += 1u; y[i] = select(x[i], 7.0, launches[i] == {}u);"
    [right], [wrong] = (tight.run(job_of(operator(body.format(launch), state=COUNTER))) for launch in (0, 9))
    assert (right.status, right.placements, wrong.status) == ("ok", 1, "wrong")


def test_a_slow_roof_of_a_few_bytes_blames_no_kernel_on_software():
    software = offer().capabilities.model_copy(update={"software": True})
    require_plausible(30, [900] * 5, 800, software)
    with pytest.raises(FarmError, match="implausible"):
        require_plausible(30, [900] * 5, 1 << 20, software)
