"""The machines that are online, and the health of every adapter that has been offered."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from farm.engine.lane import Lane
from farm.model.adapter import Offer
from farm.model.errors import FarmError, InputError
from farm.model.fleet import AdapterHealth, Machine

log = logging.getLogger(__name__)

# After a restart, the time that the machines which were online are given to come back.
SETTLING_S = 60


class MustRejoin(FarmError):
    """The machine's Ray node was given up. Only a new one is sure to hold no stale worker."""


class NameTaken(FarmError):
    """Another machine is online under this name."""


@dataclass
class _Online:
    machine: Machine
    lanes: list[Lane]
    expires_at: float = math.inf


class Fleet:
    def __init__(
        self, make_lane: Callable[[str, list[Offer]], Lane], offline_after_s: float, known: Iterable[AdapterHealth]
    ) -> None:
        self._make_lane = make_lane
        self._offline_after_s = offline_after_s
        self._lock = threading.RLock()
        self._online: dict[str, _Online] = {}
        self._offline: dict[str, list[AdapterHealth]] = {}
        self._given_up: dict[str, str] = {}
        self._expected: set[str] = set()
        self._settled_at = time.monotonic() + SETTLING_S
        for health in known:
            host = health.offer.adapter.host
            if health.state != "offline":
                # Nothing waits for a guest.
                if not health.offer.adapter.guest:
                    self._expected.add(host)
                health = health.model_copy(update={"state": "offline", "reason": "it has not rejoined this head yet"})
            self._offline.setdefault(host, []).append(health)

    def admit(self, machine: Machine, *, local: bool = False) -> None:
        """Take a heartbeat. A `local` machine has its workers on the coordinator's node, and needs only one."""
        with self._lock:
            online = self._online.get(machine.name)
            if online and online.machine.instance != machine.instance:
                raise NameTaken(f"a machine named {machine.name} is online already; give this one another --name")
            if self._given_up.get(machine.name) == machine.node:
                raise MustRejoin("the head lost contact with this machine")
            if not online or online.machine != machine:
                for lane in online.lanes if online else ():
                    lane.stop()
                online = self._online[machine.name] = _Online(machine, self._start_lanes(machine))
                self._offline.pop(machine.name, None)
                self._expected.discard(machine.name)
                log.info("%s offers %s", machine.name, ", ".join(o.adapter.id for o in machine.offers) or "nothing")
            if not local:
                online.expires_at = time.monotonic() + self._offline_after_s

    def leave(self, machine: Machine, reason: str = "it left the farm") -> None:
        with self._lock:
            online = self._online.get(machine.name)
            if online and online.machine.node == machine.node:
                self._drop(machine.name, reason)

    def should_rediscover(self, name: str) -> bool:
        """Whether the machine has an adapter in quarantine, or a card that none of its adapters can open."""
        online = self._online.get(name)
        fleet = _health(online) if online else []
        cards = {health.offer.adapter.card for health in fleet if health.state == "up"}
        return any(health.state == "quarantined" or health.offer.adapter.card not in cards for health in fleet)

    def forget(self, name: str) -> None:
        with self._lock:
            if name in self._online:
                raise InputError(f"{name} is online; stop its `farm join` first")
            if not self._offline.pop(name, None):
                raise InputError(f"no machine is named {name!r}; `farm adapters` lists them")
            self._expected.discard(name)

    def forget_guest(self, name: str) -> None:
        with self._lock:
            if name in self._online:
                self._drop(name, "the farm's owner has removed this guest")
            self._offline.pop(name, None)

    def drop_silent_machines(self) -> None:
        with self._lock:
            for name in [name for name, online in self._online.items() if online.expires_at < time.monotonic()]:
                self._drop(name, f"it sent no heartbeat for {self._offline_after_s:g} s")

    def settled(self) -> bool:
        """False just after a restart, while machines that were online may still be coming back."""
        return not self._expected or time.monotonic() > self._settled_at

    def health(self) -> list[AdapterHealth]:
        with self._lock:
            online = [health for online in self._online.values() for health in _health(online)]
            return online + [health for adapters in self._offline.values() for health in adapters]

    def card_waits(self) -> dict[str, float]:
        """For each adapter, for how many seconds it has been waiting for its card."""
        with self._lock:
            lanes = [lane for online in self._online.values() for lane in online.lanes]
        return {each.offer.adapter.id: each.card_wait_s for lane in lanes for each in lane.supervisors}

    def stop(self) -> None:
        with self._lock:
            lanes = [lane for online in self._online.values() for lane in online.lanes]
        for lane in lanes:
            lane.stop()
        deadline = time.monotonic() + 5
        for lane in lanes:
            lane.join(max(0, deadline - time.monotonic()))

    def _start_lanes(self, machine: Machine) -> list[Lane]:
        cards: dict[str, list[Offer]] = {}
        for offer in machine.offers:
            if not offer.unusable:
                cards.setdefault(offer.adapter.card, []).append(offer)
        lanes = [self._make_lane(machine.node, offers) for offers in cards.values()]
        for lane in lanes:
            lane.start()
        return lanes

    def _drop(self, name: str, reason: str) -> None:
        log.warning("%s is offline: %s", name, reason)
        online = self._online.pop(name)
        for lane in online.lanes:
            lane.stop()
        if online.expires_at < math.inf:
            self._given_up[name] = online.machine.node
        self._offline[name] = [h.model_copy(update={"state": "offline", "reason": reason}) for h in _health(online)]


def _health(online: _Online) -> list[AdapterHealth]:
    quarantines = {
        supervisor.offer.adapter.id: supervisor.quarantine for lane in online.lanes for supervisor in lane.supervisors
    }
    return [AdapterHealth.online(offer, quarantines.get(offer.adapter.id)) for offer in online.machine.offers]
