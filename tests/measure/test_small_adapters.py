"""Adapters with little memory or little speed, and what compiling costs. Limits are lowered to suit a real driver."""

import pytest

from farm.measure import admission, stopwatch
from farm.measure.verifier import Verifier
from farm.model.case import Case
from farm.model.job import Candidate
from tests.support.bench import BLOBS, make_job
from tests.support.clocks import Reclocked, measurer_on
from tests.support.operators import floats, job_of, operator

COPY = operator("y[i] = x[i];")
MIB = 1 << 20


class Watched(Reclocked):
    def __init__(self, **clocks):
        super().__init__(**clocks)
        self.held, self.peak, self.counts, self.tried = 0, 0, [], 0

    def allocate(self, size):
        self.held += size
        self.peak = max(self.peak, self.held)
        return self._device.allocate(size)

    def free(self, buffer):
        self.held -= buffer.size
        self._device.free(buffer)

    def time_launches(self, launches, counts, *, overlap):
        launches = list(launches)
        self.counts += [n for each, n in zip(launches, counts, strict=True) if each.timed.program.variant != "spin"]
        return super().time_launches(launches, counts, overlap=overlap)

    def bind(self, program, buffers):
        self.tried += program.variant == "only"
        return self._device.bind(program, buffers)


def test_a_phone_is_kept_within_its_allowance_and_a_case_beyond_it_is_skipped_unrun():
    device = Watched()
    phone = measurer_on(device, software=False, memory_bytes=32 * MIB, max_workgroup_size=128)
    [large] = phone.run(job_of(COPY, x=floats(MIB)))
    assert (large.status, device.tried) == ("skipped", 0)
    assert large.reason == "too large for this adapter: it needs about 24 MiB, and a case may use 16 MiB"
    [fitting] = phone.run(job_of(COPY, x=floats(MIB // 2)))
    assert (fitting.status, fitting.cache) == ("ok", "cold") and device.peak < 32 * MIB
    assert phone.run(job_of(COPY, check_only=True, x=floats(MIB)))[0].status == "ok"


def test_an_unforeseen_error_in_verifying_leaves_no_buffer_behind(monkeypatch):
    monkeypatch.setattr(Verifier, "before_timing", lambda _: 1 / 0)
    device = Watched()
    [result] = measurer_on(device).run(job_of(COPY, check_only=True))
    assert result.reason.startswith("ZeroDivisionError") and device.peak > device.held == 0


def test_declared_flops_skip_a_case_before_it_runs_but_not_under_wgpu():
    metrics = {"metrics": [{"type": "flops", "value": "1000000000000000"}]}
    case = Case.model_validate({"name": "case", "inputs": {"x": floats()}, "outputs": {}, "bench": metrics})
    job, device = make_job(COPY, case, check_only=True), Watched()
    [result] = measurer_on(device, "chromium").run(job)
    assert (result.status, device.tried) == ("skipped", 0)
    assert "by its FLOPs" in result.reason and "--timeout of 120 s" in result.reason
    assert measurer_on(device, "wgpu").run(job)[0].status == "ok"


def test_traffic_skips_a_case_before_it_runs(monkeypatch):
    monkeypatch.setattr(admission, "_LONGEST_LAUNCH_US", 10)
    device = Watched()
    [result] = measurer_on(device, "chromium", software=False).run(job_of(COPY, check_only=True, x=floats(MIB)))
    assert (result.status, device.tried) == ("skipped", 0) and "by its traffic" in result.reason


def test_a_first_launch_that_is_too_slow_is_the_last():
    slow = measurer_on(Reclocked(wall=lambda seconds: seconds + 1.2), "chromium", software=False)
    [result] = slow.run(job_of(COPY, check_only=True))
    assert result.status == "skipped" and "when tried" in result.reason and "reset a GPU" in result.reason


@pytest.mark.parametrize(("limit_us", "most"), [(1e9, 9), (1, 1)])
def test_rounds_are_split_to_keep_submissions_short_and_lose_no_sample(small_eviction, monkeypatch, limit_us, most):
    monkeypatch.setattr(stopwatch, "SUBMISSION_US", limit_us)
    device = Watched()
    [result] = measurer_on(device, software=False).run(job_of(COPY))
    assert (max(device.counts), len(result.samples.hot)) == (most, 7)


@pytest.mark.parametrize("kind", ["measure", "ab", "tune"])
def test_compile_ms_is_given_only_for_a_first_build(kind):
    a, b = (operator(f"y[i] = x[i]; let {kind}_{side} = 1;") for side in "ab")
    BLOBS[b.hash] = b.blob
    job, fresh = job_of(a), measurer_on(Reclocked())
    if kind != "measure":
        job = job.model_copy(update={"kind": kind, "candidates": (*job.candidates, Candidate(source_hash=b.hash))})
    assert all(result.compile_ms > 0 for result in fresh.run(job))
    assert all(result.median_us and result.compile_ms is None for result in fresh.run(job))
