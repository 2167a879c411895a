"""The real device behind other clocks than its own."""

from functools import cache

from benchmarks.coarse_timer import Coarsened
from farm.measure.measurer import Measurer
from tests.support.bench import BLOBS, measurer, offer


def measurer_on(device, runtime=None, **capabilities):
    adapter = offer().adapter.model_copy(update={"runtime": runtime or offer().adapter.runtime})
    changes = {"adapter": adapter, "capabilities": offer().capabilities.model_copy(update=capabilities)}
    return Measurer(offer().model_copy(update=changes), BLOBS.__getitem__, device)


@cache
def coarse_measurer(**capabilities):
    return measurer_on(Coarsened(measurer().device), **capabilities)


class Reclocked:
    """`stamp` alters each timestamp in nanoseconds, and `wall` each wall-clock span in seconds."""

    def __init__(self, stamp=int, wall=float):
        self._device, self._stamp, self._wall = measurer().device, stamp, wall

    def __getattr__(self, name):
        return getattr(self._device, name)

    def time_launches(self, launches, counts, *, overlap):
        real = self._device.time_launches(launches, counts, overlap=overlap)
        return real._replace(ticks=list(map(self._stamp, real.ticks)), wall_us=self._wall(real.wall_us / 1e6) * 1e6)

    def time_submissions(self, submissions):
        return list(map(self._wall, self._device.time_submissions(submissions)))
