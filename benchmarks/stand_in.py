"""Adapters that measure nothing, so that the coordinator alone is measured."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path

from farm.model.adapter import Adapter, Capabilities, Offer
from farm.model.job import Job
from farm.model.result import Result, Samples


class StandIn:
    """Answers after `pause_s`, with as many raw samples as a real result carries."""

    def __init__(self, offer: Offer, fetch: Callable[[str], bytes], pause_s: float = 0) -> None:
        self._pause_s = pause_s
        self._adapter = offer.adapter
        rounds = [[round(7 + (turn * 15 + n) * 0.032, 3) for n in range(15)] for turn in range(6)]
        medians = [statistics.median(times) for times in rounds]
        self._fields = {
            "status": "ok",
            "cache": "cold",
            "timer": "timestamps",
            "median_us": statistics.median(medians),
            "round_us": medians,
            "roof_us": statistics.median(medians),
            "roof_round_us": medians,
            "samples": Samples(rounds=rounds, roof=rounds, hot=rounds[0], selection=rounds[1]),
        }

    def run(self, job: Job, save_tensors: Path | None = None) -> list[Result]:
        if self._pause_s:
            time.sleep(self._pause_s)
        fields = {"status": "ok"} if job.settings.check_only else self._fields
        return [Result.of(job, self._adapter, 0, **fields)]


def stand_in_offer(number: int) -> Offer:
    name = f"card{number}"
    adapter = Adapter(id=name, card=name, host="bench", vendor="none", device=name, driver="none", backend="Vulkan")
    return Offer(adapter=adapter, capabilities=Capabilities(), lock=name)
