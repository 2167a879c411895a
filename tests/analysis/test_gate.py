from tests.support.command import farm
from tests.support.results import result, store_run


def test_a_stored_ab_run_fails_the_gate_when_a_crash_took_both_sides(store):
    results = [
        result(case, status=status, side=side) for case, status in (("x", "ok"), ("y", "crashed")) for side in "ab"
    ]
    store_run(store, "sides", results, kind="ab")
    farm("compare", "sides", expect=1)
    farm("compare", "sides", "--fail-on", "none")
