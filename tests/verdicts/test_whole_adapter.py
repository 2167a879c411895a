import random
import statistics

import pytest

from farm.verdicts.compare import compare_results, compare_runs
from tests.support.command import farm, farm_json
from tests.support.results import adapter, result, store_run

CASES = [f"c{number}" for number in range(12)]


def run(factor=1.0, on=None, seed=0, wobble=0.01, **fields):
    rng = random.Random(seed)
    return [
        result(case, 10 * factor * rng.gauss(1, wobble), roof=5 * factor * rng.gauss(1, wobble), on=on, **fields)
        for case in CASES
    ]


@pytest.mark.parametrize(("factor", "verdict"), [(2, "slower"), (1.1, "slower"), (1, "same"), (0.5, "faster")])
@pytest.mark.parametrize("driver", ["1.0", "2.0"])
def test_an_adapter_is_judged_by_its_cases_and_roofs(factor, verdict, driver):
    [whole] = compare_results(run(), run(factor, adapter(driver=driver), seed=1)).adapters
    assert (whole.verdict, whole.cases, whole.adapter.driver) == (verdict, len(CASES), driver)
    assert whole.interval[0] < factor < whole.interval[1] and whole.ratio == pytest.approx(factor, rel=0.01)


def test_it_counts_for_the_gate_where_every_case_is_excused(store):
    other = adapter("gpu1")
    store_run(store, "base", [*run(), *run(on=other)])
    store_run(store, "new", [*run(2, seed=1), *run(on=other, seed=2)])
    document = farm_json("compare", "base", "new", expect=1)
    assert "slower" not in {each["verdict"] for each in document["comparisons"]}
    assert [(each["adapter"]["card"], each["verdict"]) for each in document["adapters"]] == [
        ("gpu0", "slower"),
        ("gpu1", "same"),
    ]
    markdown = farm("compare", "base", "new", "--markdown", expect=1).stdout
    assert "is slower as a whole: 2.0" in markdown and "times over the longer half" in markdown
    farm("compare", "base", "new", "--fail-on", "broken")


def sized_run(seed, long_factor=1.0):
    """On a noisy software adapter: twenty cases that are all launch, and seventeen that are all work."""
    rng, times = random.Random(seed), [100] * 20 + [2000 * long_factor] * 17
    mood, cpu = rng.lognormvariate(0, 0.07), adapter(software=True)
    return [
        result(f"c{number}", us * mood * rng.lognormvariate(0, 0.1), roof=us * mood / 2, on=cpu)
        for number, us in enumerate(times)
    ]


def test_short_cases_that_stay_as_they_were_do_not_hide_an_adapter_at_half_speed():
    slowed = [compare_results(sized_run(seed), sized_run(seed + 100, 2)).adapters[0] for seed in range(20)]
    assert [each.verdict for each in slowed].count("slower") >= 19
    assert all(each.ratio < each.longer_half_ratio for each in slowed)
    unchanged = [compare_results(sized_run(seed), sized_run(seed + 100)).adapters[0] for seed in range(40)]
    assert not {"slower", "faster"} & {each.verdict for each in unchanged}


def test_edited_kernels_and_one_slow_case_are_not_the_adapters_fault():
    edited = [result(case, 30, kernel="new") for case in CASES]
    one_slow = [result(case, 100 if case == "c0" else 10) for case in CASES]
    retuned = [result(case, 30, tunables={"N": 2}, kernel_hash="0" * 32) for case in CASES]
    verdicts = [compare_results(run(), new).adapters[0].verdict for new in (edited, retuned, one_slow)]
    assert verdicts == ["same", "same", "unclear"]


def test_an_adapter_with_nothing_to_compare_has_no_ratio():
    [whole] = compare_results(run(), run(cache="hot")).adapters
    assert (whole.verdict, whole.ratio, whole.interval) == ("missing", None, None)


def test_a_machine_whose_runs_always_differ_is_not_called_slower_for_it(store):
    for number, factor in enumerate([1, 1.1, 0.97, 1.12, 1.02, 0.92, 1.05, 1, 1.1]):
        store_run(store, f"run{number}", run(factor, seed=number))
    assert compare_runs(store, "run7", "run8").adapters[0].verdict == "unclear"


def test_nights_on_which_the_whole_adapter_was_slow_do_not_blind_its_cases(store):
    slow = [result(case, 10 * 1.04**number) for number, case in enumerate(CASES)]
    for number, results in enumerate([run(), run(seed=1), slow, slow]):
        store_run(store, f"run{number}", results)
    store_run(store, "new", [result("c0", 11.5, kernel="new")])
    assert compare_runs(store, "run0", "new")[0].verdict == "slower"


def test_half_the_cases_slowing_down_is_not_scatter():
    new = [result(case, 20 if number % 2 else 10) for number, case in enumerate(CASES)]
    assert [each.verdict for each in compare_results(run(), new)].count("slower") == len(CASES) / 2


def test_one_case_whose_rounds_scatter_is_no_evidence_about_its_adapter():
    def alone(roof_rounds, threads):
        roof = {"roof": statistics.median(roof_rounds), "roof_round_us": roof_rounds}
        kernel = {"tunables": {"THREADS": threads}, "kernel_hash": f"{threads:032}"}
        return [result("c", rounds=[130] * 8, on=adapter(software=True), **roof, **kernel)]

    # As measured on a busy machine, with nothing changed.
    base = alone([262, 105, 144, 4162, 140, 168, 142, 1214], 128)
    new = alone([116, 2704, 2068, 129, 111, 1870, 5525, 4168], 64)
    assert compare_results(base, new).adapters[0].verdict == "unclear"
    assert compare_results(alone([156] * 8, 128), alone([1969] * 8, 64)).adapters[0].verdict == "slower"
