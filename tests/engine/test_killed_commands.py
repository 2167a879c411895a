import time

import pytest

from farm.engine.coordinator import Coordinator
from farm.engine.policy import Policy
from farm.store.claims import claim_run
from farm.store.database import Store
from farm.workers.ray.link import RayLink
from tests.support.command import farm
from tests.support.results import result, store_run


@pytest.fixture
def store():
    """It holds a run whose process is gone: the one that has its id now started later."""
    with Store() as store:
        claim_run(store, store_run(store, "killed", [result()], state="running"))
        store.query("UPDATE claims SET started_at = 0")
        yield store


def test_a_head_ends_the_run_of_a_killed_command(store):
    with Coordinator(store, Policy(), RayLink, head=True) as coordinator:
        deadline = time.monotonic() + 60
        while not coordinator.progress("killed").ended and time.monotonic() < deadline:
            time.sleep(0.05)
        assert coordinator.progress("killed").run.state == "incomplete"


def test_it_is_not_in_the_queue(store):
    assert "farm_queue_runs 0.0" in farm("metrics").stdout
