"""A coordinator for this machine alone, which lasts for one command."""

import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from farm.engine.assignment import choose_offers, preference, runtimes_to_start
from farm.engine.coordinator import Coordinator, StartActor
from farm.engine.policy import Policy
from farm.model.adapter import Offer
from farm.model.fleet import Machine
from farm.store.database import Store
from farm.workers.actor import open_measurer
from farm.workers.child import Child
from farm.workers.child_link import ChildLink
from farm.workers.discovery import discover, quick_offers
from farm.workers.ray.link import RayLink
from farm.workers.ray.node import NodeSpec, RayNode

# Somebody is waiting at the terminal, and there is no other machine that might come back.
POLICY = Policy(wait_s=30, first_probe_s=2)

_NO_NODE = "0" * 56


@contextmanager
def through_ray(
    store: Store, icds: Sequence[Path], runtimes: Sequence[str], check: Callable[[list[Offer]], object]
) -> Iterator[tuple[Coordinator, RayNode]]:
    """With every adapter of this machine. `check` may refuse them without waiting for Ray."""
    # Ray starts in the background while the adapters are found.
    with RayNode(NodeSpec()) as node:
        offers = discover(icds, runtimes=runtimes)
        check(offers)
        with node.connected(), _coordinator(store, RayLink, node.info.id, offers) as coordinator:
            yield coordinator, node


@contextmanager
def in_children(store: Store, offers: list[Offer], first: Child) -> Iterator[Coordinator]:
    """With a child process as each adapter's worker."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="farm-", ignore_cleanup_errors=True)))
        children = {offer.adapter.id: stack.enter_context(Child()) for offer in offers[1:]}

        def start_actor(_: str, offer: Offer) -> ChildLink:
            return ChildLink(children.get(offer.adapter.id, first), folder, offer, open_measurer)

        yield stack.enter_context(_coordinator(store, start_actor, _NO_NODE, offers))


def best_offers(
    child: Child, selectors: Sequence[str], runtimes: Sequence[str], icds: Sequence[Path] = ()
) -> list[Offer]:
    """For each runtime, the best adapter that the selectors match, among those of `icds` if any is given.

    The child can then open the first.
    """
    started = runtimes_to_start(selectors, runtimes)
    quick = not selectors and len(icds) < 2 and len(started) == 1
    offers = quick_offers(child, icds[0] if icds else None, started[0]) if quick else []
    # The quick look leaves out OpenGL, which matters only if it may be the one way to a real card.
    may_have_card = not icds and (sys.platform != "linux" or any(Path("/dev/dri").glob("renderD*")))
    if not offers or (may_have_card and "wgpu" in started and all(offer.adapter.software for offer in offers)):
        child.close()
        offers = [offer for offer in discover(icds, runtimes=started) if offer.icd or not icds]
    ranked = sorted(choose_offers(offers, selectors, runtimes), key=preference)
    if not runtimes:
        return ranked[:1]
    return [next(each for each in ranked if each.adapter.runtime == name) for name in dict.fromkeys(runtimes)]


@contextmanager
def _coordinator(store: Store, start_actor: StartActor, node: str, offers: list[Offer]) -> Iterator[Coordinator]:
    with Coordinator(store, POLICY, start_actor, head=False) as coordinator:
        if offers:
            machine = Machine(name=offers[0].adapter.host, instance="embedded", node=node, offers=offers)
            coordinator.fleet.admit(machine, local=True)
        yield coordinator
