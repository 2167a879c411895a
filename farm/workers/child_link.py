"""An actor in a child process."""

from pathlib import Path
from typing import Any

from farm.model.adapter import Offer
from farm.model.errors import FarmError
from farm.workers import child_main
from farm.workers.actor import Actor, OpenMeasurer
from farm.workers.child import Child
from farm.workers.faults import Died
from farm.workers.worker import Answer

_actor: Actor | None = None


class ChildLink:
    def __init__(self, child: Child, folder: Path, offer: Offer, open_measurer: OpenMeasurer) -> None:
        self._child = child
        self._made_from: tuple[Any, ...] = (offer, open_measurer, folder)

    def send(self, method: str, *arguments: Any) -> Answer:
        self._child.send(_call, self._made_from, method, arguments)
        self._made_from = ()
        return self._answer

    def kill(self) -> None:
        self._child.close()

    def _answer(self, timeout_s: float) -> Any:
        try:
            return self._child.receive(timeout_s)
        except FarmError as error:
            raise Died(str(error)) from None


def _call(made_from: tuple[Any, ...], method: str, arguments: tuple[Any, ...]) -> Any:
    global _actor
    if made_from:
        child_main.leftovers.append(made_from[-1])
        _actor = Actor(*made_from)
    return getattr(_actor, method)(*arguments)
