import pytest

from farm.client.accepting import accept
from farm.client.messages import Acceptance
from farm.model.errors import InputError
from tests.support.results import result, store_run

UNTIMED = dict.fromkeys(["median_us", "selection_us", "roof_us"]) | {"round_us": [], "roof_round_us": []}


@pytest.mark.parametrize(
    ("fields", "run", "wanted", "cause"),
    [
        ({"side": "a"}, {"kind": "ab"}, {}, "an `ab` run"),
        ({}, {}, {"cases": ["other"]}, "none of its results matches"),
        (UNTIMED, {}, {}, "verified but not timed"),
        ({"status": "wrong"}, {}, {}, "what failed"),
        ({"status": "skipped"}, {"state": "cancelled"}, {}, "it is cancelled"),
    ],
)
def test_a_run_that_gives_no_baseline_says_why(store, fields, run, wanted, cause):
    store_run(store, "run", [result(**fields)], **run)
    with pytest.raises(InputError, match=cause):
        accept(store, Acceptance(run="run", **wanted))
