import pytest

from farm.model.errors import InputError
from farm.verdicts.compare import compare_adapters
from tests.support.results import adapter, result, store_run

OLD, NEW = adapter(driver="1.0"), adapter(driver="2.0")


def verdicts(store, run, base=OLD, new=NEW):
    return {each.case: each.verdict for each in compare_adapters(store, run, base.id, new.id)}


def test_each_case_gets_a_verdict_and_a_third_adapter_plays_no_part(store):
    base = [result(case, on=OLD) for case in ("same", "slower", "faster", "wrong", "refused")]
    new = [result("same", on=NEW), result("slower", 13, on=NEW), result("faster", 7, on=NEW)]
    new += [result("wrong", on=NEW, status="wrong"), result("refused", on=NEW, status="skipped")]
    run = store_run(store, "run", [*base, *new, result("other", on=adapter(driver="3.0"))])
    plain = {case: case for case in ("same", "slower", "faster")}
    assert verdicts(store, run) == {**plain, "wrong": "broken", "refused": "broken"}


def test_a_driver_that_slows_the_roofs_too_is_not_excused(store):
    cases = [f"c{n}" for n in range(6)]
    run = store_run(
        store, "run", [result(c, us, on=on, roof=us / 2) for c in cases for on, us in ((OLD, 10), (NEW, 12))]
    )
    found = compare_adapters(store, run, "driver=1.0", "driver=2.0")
    assert {each.verdict for each in found} == {"slower"}
    assert [(each.adapter, each.verdict) for each in found.adapters] == [(NEW, "slower")]


def test_what_a_patch_changes_is_not_taken_for_noise(store):
    patched = adapter(id=f"{OLD.id}-patched")
    times = {f"c{n}": 10 * 1.04**n for n in range(-5, 6)}
    run = store_run(
        store, "run", [*(result(c, on=OLD) for c in times), *(result(c, times[c], on=patched) for c in times)]
    )
    assert verdicts(store, run, new=patched)["c4"] == "slower"


def test_other_runs_say_how_noisy_each_adapter_is(store):
    run = store_run(store, "run", [result(on=OLD), result(us=11, on=NEW)])
    assert verdicts(store, run) == {"case": "slower"}
    for night, us in enumerate((10, 10.5, 9.6, 10.4, 9.5, 10.6, 9.4, 10.5)):
        store_run(store, f"night{night}", [result(us=us, on=NEW)])
    assert verdicts(store, run) == {"case": "unclear"}


@pytest.mark.parametrize(("base", "problem"), [("nothing", "none"), ("Acme", "several"), ("driver=2*", "both")])
def test_each_selector_must_name_an_adapter_of_its_own(store, base, problem):
    run = store_run(store, "run", [result(on=OLD), result(on=NEW)])
    with pytest.raises(InputError, match=f"{problem}.*{OLD.id}, {NEW.id}"):
        compare_adapters(store, run, base, NEW.id)
