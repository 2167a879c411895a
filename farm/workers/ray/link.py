"""An actor on a Ray node. Ray's many failures all become `Died`."""

import os
from functools import cache, partial
from pathlib import Path
from typing import Any

from farm.model.adapter import Offer
from farm.model.errors import explanation
from farm.workers.actor import Actor, OpenMeasurer, open_measurer
from farm.workers.faults import Died
from farm.workers.last_words import last_words
from farm.workers.ray.node import REAL_HOME
from farm.workers.worker import Answer


class AdapterActor(Actor):
    def __init__(self, offer: Offer, open_measurer: OpenMeasurer) -> None:
        # This is the node's own folder, which is removed with the node.
        super().__init__(offer, open_measurer, Path.home())
        os.environ["HOME"] = os.environ[REAL_HOME]


class RayLink:
    """For a process that is connected to Ray."""

    def __init__(self, node: str, offer: Offer, measurer: OpenMeasurer = open_measurer) -> None:
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        placement = NodeAffinitySchedulingStrategy(node, soft=False)
        self._actor = _remote_class().options(num_cpus=0, scheduling_strategy=placement).remote(offer, measurer)

    def send(self, method: str, *arguments: Any) -> Answer:
        return partial(_get, getattr(self._actor, method).remote(*arguments))

    def kill(self) -> None:
        import ray

        # ray.cancel cannot interrupt a call that is stuck in a driver.
        ray.kill(self._actor)


@cache
def _remote_class() -> Any:
    import ray

    return ray.remote(AdapterActor)


def _get(reference: Any, timeout_s: float) -> Any:
    import ray

    try:
        return ray.get(reference, timeout=timeout_s)
    except ray.exceptions.GetTimeoutError:
        raise TimeoutError from None
    except ray.exceptions.RayTaskError as error:
        raise Died(explanation(error.cause)) from None
    except ray.exceptions.OutOfMemoryError:
        raise Died("its machine ran out of memory") from None
    except ray.exceptions.RayError as error:
        # Ray's account of a death is a page of guesses, but that of a failed start has the cause after its stack.
        if getattr(error, "actor_init_failed", False):
            lines = str(error).strip().splitlines()
            raise Died(last_words("\n".join(line for line in lines[1:] if line[:1] != " ")) or lines[-1]) from None
        raise Died("its process died") from None
