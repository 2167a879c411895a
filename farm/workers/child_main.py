"""The process behind a Worker. It answers one JSON line with another."""

import json
import os
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Any

from farm.measure.measurer import DeviceLost, Measurer
from farm.model.adapter import Offer
from farm.model.errors import FarmError
from farm.model.job import Job
from farm.runtimes.wgpu.adapters import find_adapters
from farm.runtimes.wgpu.device import Device


class Child:
    def __init__(self) -> None:
        self._blobs: dict[str, bytes] = {}
        self._measurer: Measurer | None = None

    def offers(self, host: str, labels: dict[str, str], icd: str | None, opengl: bool) -> list[Any]:
        return [offer.model_dump(mode="json") for offer, _ in find_adapters(host, labels, icd, opengl)]

    def try_out(self, icd: str | None, position: int) -> int | None:
        """Opens a device on one of all the adapters, and gives its subgroup size."""
        offer, adapter = find_adapters("here", {}, icd, opengl=True)[position]
        device = Device(adapter)
        return device.subgroup_size() if offer.capabilities.subgroups else None

    def run(self, offer: Any, job: Any, blobs: dict[str, str], save_tensors: str | None) -> list[Any]:
        results = self._ready(offer, blobs).run(Job.model_validate(job), Path(save_tensors) if save_tensors else None)
        return [result.model_dump(mode="json") for result in results]

    def peer(self, offer: Any, job: Any, blobs: dict[str, str], peer: str, only_compile: bool) -> Any:
        from farm.measure.peers.measuring import measure_peer

        rig = self._ready(offer, blobs).rig
        return measure_peer(rig, Job.model_validate(job), peer, only_compile).model_dump(mode="json")

    def _ready(self, offer: Any, blobs: dict[str, str]) -> Measurer:
        self._blobs = {name: text.encode() for name, text in blobs.items()}
        self._measurer = self._measurer or Measurer(Offer.model_validate(offer), lambda name: self._blobs[name])
        return self._measurer


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, args=[os.getppid()], daemon=True).start()
    # Drivers and operators print; only replies may reach the real stdout.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    child = Child()
    for line in sys.stdin:
        request = json.loads(line)
        try:
            reply = {"answer": getattr(child, request.pop("call"))(**request)}
        except FarmError as error:
            reply = {"lost" if isinstance(error, DeviceLost) else "error": str(error)}
        print(json.dumps(reply), file=replies, flush=True)
