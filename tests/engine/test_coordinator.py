"""Policies that take minutes by default, with a real Ray and a stand-in measurement."""

import os
import time
from functools import partial
from unittest import mock

import pytest

from benchmarks.coordinator import BLOB, submission_of
from benchmarks.stand_in import StandIn, stand_in_offer
from farm.engine.coordinator import Coordinator
from farm.engine.fleet import MustRejoin, NameTaken
from farm.engine.policy import Policy
from farm.model.fleet import Machine
from farm.store.blobs import add_blobs
from farm.store.database import Store
from farm.store.results import load_results
from farm.workers.card_lock import hold_card
from farm.workers.faults import Died, DiedIdle
from farm.workers.ray.link import RayLink
from farm.workers.ray.node import NodeSpec, RayNode
from farm.workers.worker import Worker
from tests.support.farms import wait_for

OFFERS = [stand_in_offer(0), stand_in_offer(1)]


@pytest.fixture(scope="module")
def machine():
    with mock.patch.dict(os.environ), RayNode(NodeSpec()) as node, node.connected():
        yield Machine(name="bench", instance="first", node=node.info.id, offers=OFFERS)


@pytest.fixture
def store():
    with Store() as store:
        add_blobs(store, [BLOB])
        yield store


@pytest.fixture
def coordinator(store, machine):
    with Coordinator(
        store, Policy(card_wait_s=2, first_probe_s=0.1), partial(RayLink, measurer=StandIn), head=False
    ) as coordinator:
        coordinator.fleet.admit(machine, local=True)
        yield coordinator


def test_a_card_that_is_never_freed_is_quarantined_and_holds_up_no_other(coordinator, store):
    with hold_card(OFFERS[0]):
        run = coordinator.submit(submission_of(50)).run
        wait_for(lambda: coordinator.progress(run).done == 50)
        wait_for(lambda: "has held its card" in "".join(coordinator.progress(run).notes))
    wait_for(lambda: coordinator.progress(run).run.state == "done")
    results = [(result.adapter.id, result.case, result.status) for result in load_results(store, run)]
    assert results == [(f"card{card}", f"case{case}", "ok") for card in range(2) for case in range(50)]


def test_of_quick_jobs_that_share_a_call_only_the_one_that_crashes_is_blamed(store, machine):
    class Fragile(StandIn):
        def run(self, job, save_tensors=None):
            if job.case == "case20":
                os._exit(1)
            return super().run(job)

    with Coordinator(store, Policy(), partial(RayLink, measurer=Fragile), head=False) as coordinator:
        coordinator.fleet.admit(machine.model_copy(update={"offers": OFFERS[:1]}), local=True)
        run = coordinator.submit(submission_of(100)).run
        wait_for(lambda: coordinator.progress(run).ended)
    statuses = [result.status for result in load_results(store, run)]
    assert statuses == ["crashed" if case == 20 else "ok" for case in range(100)]


def test_a_crash_counts_and_keeps_its_first_line_even_if_its_news_overtakes_the_start(
    store, machine, tmp_path, monkeypatch
):
    class Panicking(StandIn):
        def run(self, job, save_tensors=None):
            (tmp_path / f"{os.getpid()}.began").touch()
            os.write(2, b"thread 'main' panicked at lib.rs:1:\nthe cause\n\nCaused by:\n  one\n  two\n  three\n")
            os._exit(1)

    with_card = Worker._with_card

    def overtaken(*arguments):
        try:
            return with_card(*arguments)
        except Died as death:
            raise DiedIdle(death) from None

    monkeypatch.setattr(Worker, "_with_card", overtaken)
    with Coordinator(store, Policy(wait_s=0), partial(RayLink, measurer=Panicking), head=False) as coordinator:
        coordinator.fleet.admit(machine.model_copy(update={"offers": OFFERS[:1]}), local=True)
        run = coordinator.submit(submission_of(1)).run
        wait_for(lambda: coordinator.progress(run).ended)
    [result] = load_results(store, run)
    assert (result.status, len(list(tmp_path.glob("*.began")))) == ("crashed", 2)
    assert result.reason.endswith("panicked at lib.rs:1: the cause Caused by: one two three")


def test_an_unusable_adapter_is_listed_and_gets_no_job(coordinator, machine, store):
    offers = [OFFERS[0], OFFERS[1].model_copy(update={"unusable": "no device"})]
    coordinator.fleet.admit(machine.model_copy(update={"offers": offers}), local=True)
    assert [(each.state, each.reason) for each in coordinator.fleet.health()] == [
        ("up", None),
        ("unusable", "no device"),
    ]
    run = coordinator.submit(submission_of(1).model_copy(update={"adapters": ["card*"]})).run
    wait_for(lambda: coordinator.progress(run).run.state == "done")
    assert [result.adapter.id for result in load_results(store, run)] == ["card0"]


def test_a_job_during_which_its_machine_keeps_going_is_given_up(store, machine, tmp_path):
    class Fatal(StandIn):
        def run(self, job, save_tensors=None):
            (tmp_path / f"{os.getpid()}.began").touch()
            time.sleep(3600)

    with Coordinator(store, Policy(), partial(RayLink, measurer=Fatal), head=False) as coordinator:
        coordinator.fleet.admit(machine, local=True)
        run = coordinator.submit(submission_of(1).model_copy(update={"adapters": ["card0"]})).run
        for losses in (1, 2, 3):
            wait_for(lambda losses=losses: len(list(tmp_path.glob("*.began"))) == losses)
            assert coordinator.progress(run).done == 0
            # There is only one Ray node here. Coming back with other adapters drops a machine's jobs as a reboot does.
            coordinator.fleet.admit(machine.model_copy(update={"offers": OFFERS[: 2 - losses % 2]}), local=True)
        wait_for(lambda: coordinator.progress(run).ended)
    [result] = load_results(store, run)
    assert (result.status, result.reason) == ("crashed", "its machine was lost while it ran, 3 times")


def test_a_name_belongs_to_one_machine_and_a_node_that_was_given_up_stays_out(coordinator, machine):
    with pytest.raises(NameTaken):
        coordinator.fleet.admit(machine.model_copy(update={"instance": "second"}))
    coordinator.fleet.admit(machine)
    coordinator.fleet.leave(machine)
    with pytest.raises(MustRejoin):
        coordinator.fleet.admit(machine)
    assert coordinator.offers() == []
