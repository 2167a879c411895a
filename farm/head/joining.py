"""`farm join`: keeps this machine in a farm, through cut links and restarts of the head."""

import contextlib
import logging
import time
from typing import NoReturn

from farm.client.connection import HeadRefusal
from farm.client.protocol import HeadInfo, Versions
from farm.client.remote import RemoteFarm
from farm.head.machine import ThisMachine
from farm.head.network import own_address_towards
from farm.model.errors import FarmError, InputError, Unreachable
from farm.workers.ray.node import NodeSpec, RayNode

log = logging.getLogger(__name__)

RETRY_S = 1
# Starting Ray and looking for adapters is costly, so a trouble that comes straight back is retried slowly.
SLOW_RETRY_S = 15
# So many heartbeats must go missing before either side gives the other up.
HEARTBEATS_PER_TIMEOUT = 10
NAME_TAKEN = 409


def join(url: str, token: str, machine: ThisMachine, ray_ports: tuple[int, int] | None) -> NoReturn:
    """Only what the user has to put right, a wrong token or version, ends this."""
    last_trouble = None
    with RemoteFarm(url, token) as head:
        while True:
            try:
                info = head.info()
                if mismatch := Versions.here().mismatch(info.versions):
                    raise InputError(mismatch)
                spec = NodeSpec(token, own_address_towards(info.ray_address), info.ray_address, ray_ports)
                with RayNode(spec) as node:
                    machine.find_adapters()
                    if not machine.offers:
                        raise FarmError("this machine has no adapter; `farm doctor` says why")
                    last_trouble = None
                    _stay(head, info, node, machine)
            except InputError:
                raise
            except FarmError as trouble:
                repeated, last_trouble = str(trouble) == last_trouble, str(trouble)
                if not repeated:
                    log.warning("%s; trying again", trouble)
                time.sleep(SLOW_RETRY_S if repeated and not isinstance(trouble, Unreachable) else RETRY_S)


def _stay(head: RemoteFarm, info: HeadInfo, node: RayNode, machine: ThisMachine) -> NoReturn:
    """Send heartbeats for as long as this Ray node is of use."""
    node_id = node.info.id
    answered_at = time.monotonic()
    joined = False
    try:
        while node.alive():
            try:
                answer = head.heartbeat(info.session, machine.on(node_id), info.offline_after_s / 2)
            except (Unreachable, HeadRefusal) as error:
                # This machine's own earlier process keeps the name until the head misses its heartbeats.
                passing = isinstance(error, Unreachable) or error.status == NAME_TAKEN
                if not passing or time.monotonic() - answered_at > info.offline_after_s:
                    raise
            else:
                answered_at = time.monotonic()
                if not joined:
                    log.info("joined %s with %s", head.url, ", ".join(offer.adapter.id for offer in machine.offers))
                    joined = True
                if answer.quarantined:
                    machine.suspect_driver_change()
            time.sleep(min(2, info.offline_after_s / HEARTBEATS_PER_TIMEOUT))
        raise FarmError("this machine's Ray node stopped")
    finally:
        with contextlib.suppress(FarmError):
            head.leave(info.session, machine.on(node_id))
