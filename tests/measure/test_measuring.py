import statistics
from functools import partial

import numpy as np
import pytest

from farm.measure import timers
from farm.measure.expectations import first_difference
from farm.measure.interleaving import _interleave
from farm.measure.measurer import Measurer
from farm.measure.medians import median_uncertainty
from farm.measure.plain import Layout, plain_program
from farm.measure.sampling import Sampler
from farm.measure.tensors import tensor_values
from farm.model.case import TensorSpec
from farm.model.job import Settings
from farm.ops import Tolerance
from farm.ops.program import GUARD
from farm.runtimes.loaded import Loaded
from farm.runtimes.runtime import Launch
from tests.support.bench import BLOBS, built_in, make_case, make_job, measurer, offer, released
from tests.support.operators import job_of, operator


def scan_job(**settings):
    return make_job(released()["CumSum"], make_case("CumSum", {"x": ("float32", [600, 8])}, axis=0), **settings)


def test_a_result_carries_its_samples_and_identity():
    [result] = measurer().run(scan_job())
    assert (result.status, result.timer, result.traffic_bytes) == ("ok", "timestamps", 2 * 600 * 8 * 4)
    assert result.cache == ("hot" if result.adapter.software else "cold")
    assert len(result.samples.rounds) == len(result.samples.roof) >= 5
    assert result.selection_us == statistics.median(result.samples.selection)
    assert result.roof_us == statistics.median(map(statistics.median, result.samples.roof))
    assert result.kernel_hash and set(result.versions) >= {"farm", "wgpu"}


def test_cold_sampling_and_pacing_run_on_a_real_driver(small_eviction):
    as_hardware = offer().capabilities.model_copy(update={"software": False})
    [result] = Measurer(offer().model_copy(update={"capabilities": as_hardware}), BLOBS.__getitem__).run(scan_job())
    assert (result.status, result.cache, result.variant) == ("ok", "cold", "lookback")
    assert len(result.round_us) >= 16
    assert result.hot_us == statistics.median(result.samples.hot)


def test_without_timestamps_the_wall_clock_is_used_and_named():
    [result] = measurer(timestamps=False).run(scan_job())
    assert (result.status, result.timer, result.cache) == ("ok", "wall", "hot")


def test_bad_timestamps_fall_back_to_the_wall_clock(monkeypatch):
    real = timers.spans_us
    monkeypatch.setattr(timers, "spans_us", lambda ticks, *rest, **more: real([0] * len(ticks), *rest, **more))
    [result] = measurer().run(scan_job())
    assert (result.status, result.timer) == ("ok", "wall")
    monkeypatch.undo()
    assert measurer().run(scan_job())[0].timer == "timestamps"


def test_ticks_are_scaled_and_bad_pairs_dropped():
    assert timers.spans_us([10, 110, 0, 50, 200, 500, 600, 700, 900, 800], 83.333, 1e6, 0) == [8.3333, 24.9999, 8.3333]
    with pytest.raises(timers.BadTimestamps, match="reversed"):
        timers.spans_us([5, 5, 9, 7], 1.0, 1e6, 0)
    with pytest.raises(timers.BadTimestamps, match="time that passed"):
        timers.spans_us([1, 1_000_001], 1.0, 500, 0)


def test_timestamps_cover_the_work():
    """Thousands of times the bytes cannot take a like time, as it would if the stamps missed the dispatch."""
    times = []
    for nbytes in (1 << 12, 1 << 26):
        with Loaded(measurer().device, plain_program("copy", nbytes, Layout(256, 1), measurer().gpu)) as loaded:
            times.append(
                min(measurer().stopwatch.sample([timers.PlannedRound(partial(Launch, loaded.compute_pass), 3)])[0])
            )
    assert times[1] > 3 * times[0]


@pytest.mark.parametrize("layout", [Layout(256, 1), Layout(64, 16)])
def test_the_roof_really_copies(layout):
    values = np.random.default_rng(0).integers(1 << 32, size=(3001, 4), dtype=np.uint32)
    with Loaded(measurer().device, plain_program("copy", values.nbytes, layout, measurer().gpu)) as loaded:
        loaded.upload({"source": values}, 0)
        loaded.launch()
        assert loaded.read("sink")[GUARD:-GUARD].tobytes() == values.tobytes()


@pytest.mark.parametrize(("read", "written", "kind", "nbytes"), [(8000, 4000, "copy", 6000), (6384, 16, "read", 6400)])
def test_the_roof_has_the_cases_traffic(read, written, kind, nbytes):
    with measurer().roofs.copies.load(read, written) as roof:
        assert (roof.program.variant, roof.program.inputs["source"].nbytes) == (kind, nbytes)


class Scripted:
    """Both a stopwatch and its subject."""

    cache = "hot"

    def __init__(self, spread):
        self._rng, self._spread = np.random.default_rng(0), spread

    def round(self, turn, samples):
        return samples

    def sample(self, rounds):
        return [[100 * (1 + self._spread * self._rng.random())] * samples for samples in rounds]


@pytest.mark.parametrize(("spread", "budget_s", "rounds"), [(0.001, 100, 5), (0.5, 1, 64), (0.5, 1e-9, 5)])
def test_sampling_stops_on_precision_or_budget(spread, budget_s, rounds):
    sampler = Sampler(Scripted(spread), Scripted(spread), None, budget_s)
    sampler.take_rounds(Settings(budget_s=budget_s))
    assert len(sampler.round_us) == rounds


@pytest.mark.parametrize(("kind", "fewest"), [("software", 8), ("hardware", 60)])
def test_ab_takes_turns_fairly_and_on_a_gpu_until_its_ratio_is_precise(kind, fewest):
    order = []

    class Side(Scripted):
        def round(self, turn, samples):
            order.append(self)
            return samples

    clock, a, b = Scripted(0.1), Side(0), Side(0)
    samplers = [Sampler(clock, side, None, 100) for side in (a, b)]
    order.clear()
    _interleave(*samplers, Settings(budget_s=100, min_effect=0.2), kind)
    assert order[:8] == [a, b, b, a, b, a, a, b]
    assert fewest <= len(samplers[0].round_us) < 5 * fewest


def test_the_medians_interval_covers_the_median():
    rng = np.random.default_rng(0)
    for count in (8, 14):
        draws = 100 + rng.standard_normal((500, count))
        widths = np.array([median_uncertainty(list(row)) * np.median(row) for row in draws])
        assert np.mean(np.abs(np.median(draws, axis=1) - 100) <= widths) > 0.93


@pytest.mark.parametrize(
    ("actual", "expected", "tolerance", "passes"),
    [
        (0.0, -0.0, None, False),
        (0.0, -0.0, Tolerance(), True),
        (np.nan, 1.0, Tolerance(1, 1), False),
        (1.0, np.nan, Tolerance(1, 1), False),
        (np.nan, np.nan, Tolerance(), True),
        (3e38, np.inf, Tolerance(1, np.inf), False),
        (np.inf, 1.0, Tolerance(1, 1), False),
        (np.inf, 1e39, Tolerance(1e-6), True),
        (1.0005, 1.0, Tolerance(1e-3), True),
        (1.002, 1.0, Tolerance(1e-3), False),
    ],
)
def test_comparison(actual, expected, tolerance, passes):
    found = first_difference(np.array([1, actual], np.float32), np.array([1, expected]), tolerance, None)
    assert found == (None if passes else 1)


def test_poison_does_not_pass_for_an_expected_nan():
    untouched = np.array([0x7FDB7FDB], np.uint32).view(np.float32)
    assert first_difference(untouched, np.array([np.nan]), Tolerance(), 0x7FDB7FDB) == 0


def test_inputs_follow_their_specification():
    def values(**fields):
        return tensor_values(TensorSpec(**{"dtype": "float32", "shape": [20000], **fields}), "names")

    uniform = values(dist="uniform", seed=3, scale=2)
    assert -2 <= uniform.min() < -1.99 and 1.99 < uniform.max() < 2
    assert values(dist="normal", scale=0.2).std() == pytest.approx(0.2, rel=0.03)
    assert np.array_equal(uniform, values(seed=3, scale=2)) and not np.array_equal(uniform, values(seed=4, scale=2))
    assert values(dtype="int64", shape=[1], data=[2**63 - 1]).tolist() == [2**63 - 1]
    assert np.signbit(values(dist="constant", value=-0.0)).all()
    assert str(values(shape=[3], data=["NaN", "-Infinity", 1]).tolist()) == "[nan, -inf, 1.0]"


def test_given_data_is_never_altered(tmp_path):
    given = {"dtype": "float32", "shape": [4], "data": [1, 2, 3, 4]}
    case = make_case("Equal", {"a": given, "b": ("float32", [4])})
    [result] = measurer().run(make_job(built_in()["Equal"], case, check_only=True), tmp_path)
    [path] = (tmp_path / "Equal").glob("case*.npz")
    saved = np.load(path)
    assert (result.status, saved["a"].tolist(), saved["c"].dtype) == ("ok", [1, 2, 3, 4], np.bool_)
    assert saved["c"].any() and np.array_equal(saved["c"], saved["a"] == saved["b"])


def test_a_winner_that_fails_when_measured_afresh_gives_way_to_the_next():
    """The quick candidate is wrong on one launch, which comes later than any of the race's."""
    body = "launches[i] += 1u; y[i] = x[i] + {% if SLOW %} f32(toil(i)) {% else %} f32(launches[i] == 30u) {% endif %};"
    source = operator(body, state='{"launches": Tensor("uint32", (100,))}')
    source.files["Mine/op.py"] = source.files["Mine/op.py"].replace("COUNT=count", "COUNT=count, **tunables")
    job = job_of(source, budget_s=10)
    candidates = tuple(job.candidates[0].model_copy(update={"tunables": {"SLOW": slow}}) for slow in (0, 1))
    settings = Settings(budget_s=10, precision=0.9)
    [winner] = measurer().run(job.model_copy(update={"kind": "tune", "candidates": candidates, "settings": settings}))
    assert (winner.status, winner.tunables) == ("ok", {"SLOW": 1})
    assert [trial.status for trial in winner.trials] == ["wrong", "ok"]


@pytest.mark.parametrize("fault", ["1 / 0", 'dispatch("nowhere.wgsl", [], groups=1, threads=1)', "Tensor"])
def test_one_candidates_error_does_not_end_a_tune_job(fault):
    source = operator("y[i] = x[i];", more=f"@op.variant\ndef faulty(p, gpu, tunables): return Plan([{fault}])")
    job = job_of(source)
    candidates = tuple(job.candidates[0].model_copy(update={"variant": name}) for name in ("faulty", "only"))
    [winner] = measurer().run(job.model_copy(update={"kind": "tune", "candidates": candidates}))
    assert (winner.status, winner.variant) == ("ok", "only")
    assert [(trial.variant, trial.status) for trial in winner.trials] == [("faulty", "error"), ("only", "ok")]
