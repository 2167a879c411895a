"""Keeps from an adapter the cases that are not for it, or too large or too slow. Each check raises Unsupported."""

from farm.measure.stopwatch import Stopwatch
from farm.model.adapter import FEATURES, LIMITS, Capabilities
from farm.model.case import Case
from farm.model.job import Settings
from farm.ops.plan import require
from farm.ops.program import Program
from farm.runtimes.loaded import Loaded, guarded_size

# Of an adapter's memory allowance. The rest is for the eviction, the placements and the uploads that it keeps.
_CASE_SHARE = 0.5
# Half of the time at which drivers reset a GPU.
_LONGEST_LAUNCH_US = 1e6
# The fewest launches that a job makes, by whether it only checks.
_LAUNCHES = {True: 4, False: 30}
# A kernel is seldom as quick as a plain copy or plain arithmetic.
_MEMORY_MARGIN, _ARITHMETIC_MARGIN = 2, 4
# A software adapter loads a kernel's terms lane by lane, which leaves it far below its own peak.
_KERNEL_MARGIN = {"hardware": _ARITHMETIC_MARGIN, "software": 40}
_ALWAYS_LIGHT_FLOPS = 10**8


def require_applicable(case: Case, gpu: Capabilities) -> None:
    require(not case.why_never_run, case.why_never_run or "")
    if not case.requires:
        return
    for feature in case.requires.features:
        has = feature in FEATURES and getattr(gpu, FEATURES[feature])
        require(has, f"its file requires the feature {feature}, which the adapter lacks")
    for limit, least in case.requires.limits.items():
        has = getattr(gpu, LIMITS[limit]) if limit in LIMITS else least
        require(has >= least, f"its file requires a {limit} of {least}; the adapter has {has}")


def require_room(program: Program, traffic_bytes: int, gpu: Capabilities, settings: Settings, sides: int) -> None:
    if gpu.memory_bytes is None:
        return
    needed = sum(guarded_size(program, name) for name in program.buffers)
    if not settings.check_only:
        # The roof's buffers, and the sentry's two bounds for each output.
        needed += traffic_bytes + 2 * sum(guarded_size(program, name) for name in program.outputs)
    allowed = gpu.memory_bytes * _CASE_SHARE
    require(
        needed * sides <= allowed,
        f"too large for this adapter: it needs about {needed * sides / 2**20:.0f} MiB,"
        f" and a case may use {allowed / 2**20:.0f} MiB",
    )


class TimeLimit:
    """On one launch. A software adapter is never reset, so there only the job's timeout matters."""

    def __init__(self, stopwatch: Stopwatch, gpu: Capabilities, settings: Settings) -> None:
        self._stopwatch, self._kind = stopwatch, gpu.kind
        self._limit_us, self._danger = _LONGEST_LAUNCH_US, "drivers reset a GPU after 2 s"
        if gpu.software:
            self._limit_us = max(self._limit_us, settings.timeout_s * 1e6 / _LAUNCHES[settings.check_only])
            self._danger = f"the job would pass its --timeout of {settings.timeout_s:g} s"

    def require_light(self, flops: int) -> None:
        """Under any runtime, for the FLOPs that an operator states."""
        if flops > _ALWAYS_LIGHT_FLOPS:
            launch_us = _KERNEL_MARGIN[self._kind] * self._stopwatch.computing_us(flops)
            self._require(launch_us, f"by its {flops / 1e9:.3g} GFLOP, would take about")

    def require_estimate(self, traffic_bytes: int, flops: float | None) -> None:
        self._require(_MEMORY_MARGIN * self._stopwatch.moving_us(traffic_bytes), "by its traffic, would take about")
        if flops:
            self._require(_ARITHMETIC_MARGIN * self._stopwatch.computing_us(flops), "by its FLOPs, would take about")

    def launch(self, loaded: Loaded) -> None:
        """Once, and never again if that takes too long."""
        # The empty submission waits for the uploads.
        _, seconds = loaded.device.time_submissions([(), [loaded.compute_pass]])
        self._require(seconds * 1e6, "when tried, took")

    def _require(self, launch_us: float, how: str) -> None:
        require(
            launch_us <= self._limit_us,
            f"too slow for this adapter: one launch, {how} {launch_us / 1e6:.1f} s;"
            f" the limit is {self._limit_us / 1e6:.1f} s, because {self._danger}",
        )
