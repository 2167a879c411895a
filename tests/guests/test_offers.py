"""What the farm makes of a guest's description, and which jobs a guest gets."""

import pytest

from farm.engine.assignment import assign
from farm.engine.preparing import prepare
from farm.model.adapter import Capabilities, Offer
from farm.model.request import Request
from tests.support.guests import stored_guest
from tests.support.results import adapter

IPHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_6 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko)"


@pytest.mark.parametrize(
    ("agent", "runtime", "driver"),
    [
        ("Mozilla/5.0 AppleWebKit/537.36 Chrome/150.0.0.0 Safari/537.36 Edg/150.0.0.0", "chromium", "Chromium 150"),
        ("Mozilla/5.0 (Windows NT 10.0; rv:153.0) Gecko/20100101 Firefox/153.0", "firefox", "Firefox 153"),
        (f"{IPHONE} Version/26.1 Mobile/15E148 Safari/604.1", "safari", "Safari 26.1"),
        (f"{IPHONE} CriOS/150.0.1 Mobile/15E148 Safari/604.1", "safari", "WebKit 605"),
        ("", "browser", "unknown browser"),
    ],
)
def test_the_browser_stands_for_the_driver(store, agent, runtime, driver):
    found = stored_guest(store, agent=agent).adapter
    assert (found.runtime, found.driver, found.device) == (runtime, driver, "Qualcomm adreno-7xx")
    assert not found.software


def test_guests_come_on_top_and_take_no_share(store):
    own = Offer(adapter=adapter(software=True), capabilities=Capabilities(), lock="cpu")
    guests = [stored_guest(store), stored_guest(store), stored_guest(store, fallback=True)]
    assert guests[-1].adapter.software and len({each.lock for each in guests}) == 3
    submission = prepare(Request(suite="smoke", shard=True)).submission
    work = assign(store, submission, [own, *guests])
    assert work == [(each.adapter, list(submission.jobs)) for each in (own, *guests)]
