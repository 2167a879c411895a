"""This machine as a member of a farm: its name, and the adapters that it offers."""

import logging
import secrets
import socket
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from farm.model.adapter import Offer
from farm.model.errors import FarmError, InputError
from farm.model.fleet import Machine
from farm.runtimes.web.installation import require_runtimes
from farm.workers.discovery import discover

log = logging.getLogger(__name__)

# Looking for adapters opens every card, which can disturb a measurement on it.
REDISCOVER_AFTER_S = 300


class ThisMachine:
    def __init__(self, name: str | None, icds: Sequence[Path], labels: Sequence[str], runtimes: Sequence[str]) -> None:
        if name is not None and not (name.strip() and name.isprintable() and len(name) <= 255):
            raise InputError(f"--name {name!r}: a name is 1 to 255 printable characters")
        for icd in icds:
            if not icd.is_file():
                raise InputError(f"--icd {icd}: no such file")
        self.name = name or socket.gethostname()
        self.offers: list[Offer] = []
        self._icds = [icd.absolute() for icd in icds]
        self._labels = dict(map(_label, labels))
        self._runtimes = require_runtimes(runtimes)
        self._instance = secrets.token_hex(8)
        self._found_at = 0.0

    def find_adapters(self) -> None:
        self.offers = discover(self._icds, self.name, self._labels, self._runtimes)
        self._found_at = time.monotonic()

    def suspect_driver_change(self) -> None:
        """Look again now and then: an adapter that keeps failing may have been replaced by a driver upgrade."""
        if time.monotonic() - self._found_at > REDISCOVER_AFTER_S:
            self._found_at = time.monotonic()
            threading.Thread(target=self._look_again, daemon=True).start()

    def on(self, node: str) -> Machine:
        return Machine(name=self.name, instance=self._instance, node=node, offers=self.offers)

    def _look_again(self) -> None:
        # A card that has vanished stays on offer, so that its quarantine stays visible.
        try:
            found = discover(self._icds, self.name, self._labels, self._runtimes)
        except FarmError as error:
            log.warning("%s", error)
            return
        if any(offer not in self.offers for offer in found):
            self.offers = found


def _label(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise InputError(f"--label {text!r}: write it as KEY=VALUE")
    return key, value
