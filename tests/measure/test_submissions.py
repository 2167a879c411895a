"""What reaches the device while a kernel is timed: placements, evictions and queries, seen on a real driver."""

import re
import threading
from itertools import pairwise

import pytest
from wgpu.backends.wgpu_native import GPUCommandEncoder

from farm.measure import copies, stopwatch, timers
from farm.measure.placement import Placements
from farm.measure.plain import Layout, plain_program
from farm.model.job import Candidate
from farm.runtimes.loaded import Loaded
from farm.runtimes.runtime import Fill, Launch, OutOfMemory
from farm.runtimes.wgpu.device import WgpuDevice
from tests.support.bench import BLOBS, measurer
from tests.support.clocks import Reclocked, measurer_on
from tests.support.operators import job_of, measure, operator

COPY = operator("y[i] = x[i];")
AS_HARDWARE = {"software": False}


@pytest.fixture
def passes(small_eviction, monkeypatch):
    """Each compute pass as it is recorded: its program's variant, its buffers, and whether it is timed."""
    measure(COPY, AS_HARDWARE)
    seen, record = [], WgpuDevice._record_pass

    def noting(device, encoder, compute_pass, query=None):
        if compute_pass.program.variant != "spin":
            seen.append((compute_pass.program, compute_pass.buffers, query is not None))
        record(device, encoder, compute_pass, query)

    monkeypatch.setattr(WgpuDevice, "_record_pass", noting)
    return seen


def timed(passes, variant):
    return [buffers for program, buffers, is_timed in passes if is_timed and program.variant == variant]


def test_each_cold_launch_follows_an_eviction_that_it_depends_on(passes):
    result = measure(COPY, AS_HARDWARE)
    samples, evicted = result.samples, 0
    for (before, bound, _), (program, buffers, is_timed) in pairwise(passes):
        if is_timed and before.variant == "read":
            assert before.inputs["source"].nbytes == stopwatch.EVICTION_BYTES
            assert bound["sink"] is buffers[next(iter(program.outputs))]
            evicted += 1
    assert evicted == sum(is_timed for _, _, is_timed in passes) - len(samples.hot)
    assert evicted > sum(map(len, [*samples.rounds, *samples.roof]))


def test_poison_comes_before_the_eviction_and_a_burst_before_that(small_eviction, monkeypatch):
    """Poison written after the eviction would leave the output in the cache."""
    letters, record, record_pass = [], WgpuDevice._record, WgpuDevice._record_pass
    initials = {"only": "K", "read": "E", "sentry": "C", "spin": "s", "copy": "r"}

    def noting_pass(device, encoder, compute_pass, *query):
        if threading.current_thread() is threading.main_thread():
            letters.append(initials[compute_pass.program.variant])
        record_pass(device, encoder, compute_pass, *query)

    def noting_poison(device, encoder, commands):
        for command in commands:
            if isinstance(command, Fill) and command.span.start:
                letters.append("P")
            record(device, encoder, [command])

    monkeypatch.setattr(WgpuDevice, "_record_pass", noting_pass)
    monkeypatch.setattr(WgpuDevice, "_record", noting_poison)
    samples, order = measure(COPY, AS_HARDWARE).samples, "".join(letters)
    assert order.count("PEKC") == 1 + len(samples.selection) + sum(map(len, samples.rounds))
    assert order.count("KPKC") == len(samples.hot) and re.search("[Cr]s[PE]", order)


def test_every_round_of_a_kernel_and_its_roof_has_buffers_of_its_own(passes):
    result = measure(COPY, AS_HARDWARE)
    assert result.placements == len(result.round_us) >= 16
    for variant, names in (("only", "xy"), ("copy", ["source", "sink"])):
        for name in names:
            assert len({id(buffers[name]) for buffers in timed(passes, variant)}) == result.placements


def test_placed_buffers_lie_at_uneven_distances(passes):
    measure(COPY, AS_HARDWARE)
    assert len({buffers["y"].size for buffers in timed(passes, "only")}) > 8


def test_the_sides_of_ab_share_their_placements(passes):
    other = operator("y[i] = 1.0 * x[i];")
    BLOBS[other.hash] = other.blob
    job = job_of(COPY)
    job = job.model_copy(update={"kind": "ab", "candidates": (*job.candidates, Candidate(source_hash=other.hash))})
    results = measurer(**AS_HARDWARE).run(job)
    a, b = (
        {id(buffers["y"]) for program, buffers, is_timed in passes if is_timed and program.hash == each.kernel_hash}
        for each in results
    )
    assert a == b and len(a) == results[1].placements >= 8


class Overlaps(Reclocked):
    """Counts the buffers that are allocated while a round may be running."""

    running, overlapping = False, 0

    def allocate(self, size):
        self.overlapping += self.running
        return self._device.allocate(size)

    def time_launches(self, launches, counts, *, overlap):
        def watched():
            for launch in launches:
                yield launch
                self.running = True

        stamps = super().time_launches(watched(), counts, overlap=overlap)
        self.running = False
        return stamps


@pytest.mark.parametrize(("kind", "candidates"), [("measure", 1), ("ab", 2), ("tune", 1)])
def test_no_buffer_is_allocated_while_a_round_runs(small_eviction, monkeypatch, kind, candidates):
    """That slows the round, and a slow roof flatters its kernel."""
    # The layouts of a large copy race in several placements.
    monkeypatch.setattr(copies, "_LARGE_BYTES", 0)
    device, job = Overlaps(), job_of(COPY)
    job = job.model_copy(update={"kind": kind, "candidates": job.candidates * candidates})
    results = measurer_on(device, **AS_HARDWARE).run(job)
    assert all(each.placements >= 8 for each in results) and device.overlapping == 0


def test_placements_make_do_with_the_memory_that_there_is(monkeypatch):
    device, gpu, made, allocate = measurer().device, measurer().gpu, [], WgpuDevice.allocate

    def scarce(device, size):
        made.append(size)
        if len(made) > 5:
            raise OutOfMemory
        return allocate(device, size)

    with Loaded(device, plain_program("copy", 64, Layout(64, 1), gpu)) as home:
        monkeypatch.setattr(WgpuDevice, "allocate", scarce)
        with Placements(device, gpu) as placements:
            for prepare in [placements.reserve(turn, home.compute_pass) for turn in range(8)]:
                device.submit([prepare().timed])
            assert placements.count == 2


def test_timestamps_are_resolved_only_after_their_work_has_ended(monkeypatch):
    device, gpu, events = measurer().device, measurer().gpu, []

    def note(owner, name):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args, **more: events.append(name) or real(*args, **more))

    with Loaded(device, plain_program("copy", 64, Layout(64, 1), gpu)) as loaded:
        for owner, name in (
            (GPUCommandEncoder, "finish"),
            (GPUCommandEncoder, "resolve_query_set"),
            (WgpuDevice, "_wait"),
        ):
            note(owner, name)
        timers.TimestampTimer(device, software=False).sample(
            [timers.PlannedRound(lambda: Launch(loaded.compute_pass), 2)]
        )
    assert events[:4] == ["_wait", "finish", "_wait", "resolve_query_set"]


def test_stale_timestamps_send_the_job_to_the_wall_clock(monkeypatch):
    """As on a driver that keeps answering with the stamps of an earlier submission."""
    resolve = GPUCommandEncoder.resolve_query_set
    while measurer().device._next_query < 40:
        measure(COPY)
    monkeypatch.setattr(GPUCommandEncoder, "resolve_query_set", lambda e, s, _, *rest: resolve(e, s, 0, *rest))
    assert measure(COPY).timer == "wall"
    monkeypatch.undo()
    assert measure(COPY).timer == "timestamps"


def test_a_stale_beginning_does_not_make_a_long_span():
    assert timers.spans_us([1000, 2000, 40, 4000, 5000, 6000], 1.0, 1e6, since=900) == [1, 1]
