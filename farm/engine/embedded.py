"""A farm of this machine alone, which lasts for one command."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from farm.engine.assignment import choose_offers
from farm.engine.coordinator import Coordinator
from farm.engine.policy import Policy
from farm.engine.stored_runs import cancel_stored, stored_progress
from farm.engine.tensors import move_tensors
from farm.engine.winners import stored_winners
from farm.model.adapter import Offer
from farm.model.errors import FarmError
from farm.model.fleet import AdapterHealth, Machine, Progress
from farm.model.job import Job
from farm.model.request import Prepared
from farm.model.result import Result
from farm.model.run import Run
from farm.store.blobs import add_blobs
from farm.store.claims import abandoned_runs, mark_abandoned_runs, refuse_if_live
from farm.store.database import Store
from farm.store.queue import pending_job_ids
from farm.store.results import load_results
from farm.store.runs import find_run
from farm.workers.discovery import discover
from farm.workers.ray.node import NodeSpec, RayNode

# Somebody is waiting at the terminal, and there is no other machine that might come back.
POLICY = Policy(wait_s=30, first_probe_s=2)
# Ray keeps the first token that a process reads, so all of a process's instances share one.
_TOKEN = secrets.token_hex(32)


class LocalFarm:
    """The runs of a store that no head serves. Ray starts only when there is something to measure."""

    def __init__(self, store: Store, stack: ExitStack) -> None:
        self._store = store
        self._stack = stack
        self._running: tuple[RayNode, Coordinator] | None = None

    def submit(self, prepared: Prepared) -> Run:
        coordinator = self._start(lambda offers: choose_offers(offers, prepared.submission.adapters))
        add_blobs(self._store, prepared.blobs.values())
        return coordinator.submit(prepared.submission)

    def resume(self, reference: str, *, save_tensors: bool = False) -> Run:
        run = find_run(self._store, reference)
        if run.state == "done":
            return run
        refuse_if_live(self._store, run.run)
        owing = {adapter for _, adapter in pending_job_ids(self._store, run.run)}

        def check(offers: list[Offer]) -> None:
            if owing and owing.isdisjoint(offer.adapter.id for offer in offers):
                raise FarmError(
                    f"run {run.run} needs {', '.join(sorted(owing))}, which this machine does not offer;"
                    " if it ran on a head, start `farm serve` and resume it there"
                )

        return self._start(check).resume(run.run, save_tensors=save_tensors)

    def cancel(self, reference: str) -> Run:
        return cancel_stored(self._store, reference)

    def progress(self, reference: str) -> Progress:
        if not self._running:
            mark_abandoned_runs(self._store)
            progress = stored_progress(self._store, reference)
            if progress.run.run in abandoned_runs(self._store, by_head=True):
                return progress.model_copy(update={"notes": ["its head has stopped; `farm serve` carries on with it"]})
            return progress
        node, coordinator = self._running
        if not node.alive():
            raise FarmError(f"Ray stopped unexpectedly; `farm resume {reference}` finishes the run")
        return coordinator.progress(reference)

    def results(self, run_id: str) -> list[Result]:
        return load_results(self._store, run_id)

    def winners(self, jobs: list[Job]) -> list[list[Result]]:
        return stored_winners(self._store, jobs)

    def adapters(self) -> list[AdapterHealth]:
        return [AdapterHealth.online(offer) for offer in discover()]

    def forget(self, machine: str) -> None:
        raise FarmError(f"only a running head can forget {machine}: start `farm serve`, or give --address")

    def collect_tensors(self, run_id: str, destination: Path) -> None:
        move_tensors(self._store, run_id, destination)

    def _start(self, check: Callable[[list[Offer]], object]) -> Coordinator:
        # Ray starts in the background while the adapters are found.
        node = self._stack.enter_context(RayNode(NodeSpec(_TOKEN)))
        offers = discover()
        check(offers)
        self._stack.enter_context(node.connected())
        coordinator = self._stack.enter_context(Coordinator(self._store, POLICY, head=False))
        if offers:
            machine = Machine(name=offers[0].adapter.host, instance="embedded", node=node.info.id, offers=offers)
            coordinator.fleet.admit(machine, local=True)
        self._running = node, coordinator
        return coordinator


@contextmanager
def local_farm() -> Iterator[LocalFarm]:
    with Store() as store, ExitStack() as stack:
        yield LocalFarm(store, stack)
