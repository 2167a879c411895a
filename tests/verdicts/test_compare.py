import pytest

from farm.measure.evidence import significant
from farm.model.errors import InputError
from farm.store.baselines import accept_baselines, list_baselines
from farm.verdicts.compare import compare_results, compare_runs, compare_sides, compare_with_baselines
from farm.verdicts.drift import roof_drifted
from farm.verdicts.matching import match_adapters
from tests.support.results import adapter, result, store_run


def only(base, new, **options):
    [comparison] = compare_results(base, new, **options)
    return comparison


@pytest.mark.parametrize(
    ("us", "verdict"), [(10.0, "same"), (12.0, "slower"), (8.0, "faster"), (10.4, "unclear"), (9.6, "unclear")]
)
def test_verdict_follows_the_ratio(us, verdict):
    comparison = only([result()], [result(us=us, kernel="new")])
    assert comparison.verdict == verdict
    assert comparison.ratio == pytest.approx(us / 10)
    assert comparison.interval[0] < comparison.ratio < comparison.interval[1]
    assert bool(comparison.reason) == bool(comparison.advice) == (verdict == "unclear")


@pytest.mark.parametrize(("placements", "verdict"), [(1, "unclear"), (9, "same")])
def test_less_noise_is_assumed_of_rounds_that_ran_in_several_placements(placements, verdict):
    assert only([result(placements=placements)], [result(us=10.2, placements=9)]).verdict == verdict
    sides = [result(side="a", placements=placements), result(us=10.05, side="b", placements=placements)]
    assert compare_sides(sides, min_effect=0.015)[0].verdict == verdict


def test_a_measurement_is_the_same_as_itself_however_noisy():
    noisy = [result(rounds=[5, 10, 20, 40, 80])]
    assert (only(noisy, noisy).verdict, only(noisy, noisy).ratio) == ("same", 1)


def test_a_change_below_the_minimum_effect_is_no_alarm():
    assert only([result()], [result(us=12, kernel="new")], min_effect=0.3).verdict == "same"
    with pytest.raises(InputError, match="fraction"):
        compare_results([], [], min_effect=5)


def test_more_cases_demand_more_evidence():
    def verdict(others):
        base = [result(f"c{n}") for n in range(others)] + [result()]
        new = [result(f"c{n}", kernel="new") for n in range(others)] + [result(us=10.8, kernel="new")]
        return compare_results(base, new)[0].verdict

    assert (verdict(0), verdict(200)) == ("slower", "unclear")
    assert significant([0.004, 0.003, 0.5]) == [True, True, False]
    assert significant([0.004, 0.004, 0.004]) == [False, False, False]


def test_scattered_or_few_rounds_are_unclear():
    scattered = only([result()], [result(rounds=[8, 10, 12, 14, 17], kernel="new")])
    few = only([result()], [result(rounds=[30, 30], kernel="new")])
    assert (scattered.verdict, few.verdict) == ("unclear", "unclear")
    assert scattered.advice == few.advice == "raise --budget"


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ("ok", "wrong", "broken"),
        ("ok", "crashed", "broken"),
        ("skipped", "wrong", "broken"),
        ("error", "wrong", "broken"),
        ("wrong", "ok", "fixed"),
        ("wrong", "wrong", "missing"),
        ("ok", "skipped", "broken"),
        ("skipped", "ok", "missing"),
    ],
)
def test_status_decides_before_timing(before, after, verdict):
    comparison = only([result(status=before)], [result(status=after)])
    assert (comparison.verdict, comparison.ratio) == (verdict, None)


def test_one_wrong_configuration_outranks_a_faster_headline():
    base = [result(tunables={"N": 1}), result(tunables={"N": 2})]
    new = [result(us=2, tunables={"N": 1}), result(status="wrong", tunables={"N": 2})]
    assert only(base, new).verdict == "broken"
    assert "N=2" in only(base, new).reason
    assert only(new, [result(us=2, tunables={"N": 1}), result(tunables={"N": 2})]).verdict == "fixed"


def test_partial_runs_compare_their_overlap_worst_first():
    base = [result(name) for name in ("same", "gone", "slow", "slowest", "bad")]
    new = [result("same"), result("slow", 15, kernel="k"), result("slowest", 30, kernel="k")]
    found = compare_results(base, [*new, result("bad", status="wrong")])
    assert [(each.case, each.verdict) for each in found] == [
        ("bad", "broken"),
        ("slowest", "slower"),
        ("slow", "slower"),
        ("gone", "missing"),
        ("same", "same"),
    ]


@pytest.mark.parametrize("unlike", [{"cache": "hot"}, {"timer": "wall"}, {"case_hash": "0" * 32}])
def test_unlike_measurements_get_no_ratio(unlike):
    comparison = only([result()], [result(us=30, **unlike)])
    assert (comparison.verdict, comparison.ratio) == ("unclear", None)
    assert [each.what for each in comparison.differences] == [next(iter(unlike)).removesuffix("_hash")]


def test_differences_are_named():
    new = result(on=adapter(driver="2.0"), kernel="new", versions={"wgpu": "2"})
    differences = only([result(versions={"wgpu": "1"})], [new]).differences
    assert [each.what for each in differences] == ["driver", "kernel", "wgpu version"]
    assert str(differences[0]) == "driver: 1.0 → 2.0"


def test_another_winning_configuration_is_not_a_changed_kernel():
    new = result(tunables={"N": 2}, kernel_hash="0" * 32)
    assert [each.what for each in only([result(tunables={"N": 1})], [new]).differences] == ["tunables"]


def test_adapters_match_by_id_then_card_and_never_by_guess():
    kept, old, upgraded = adapter("a"), adapter("b"), adapter("b", driver="2")
    assert match_adapters([kept, old, adapter("c")], [upgraded, kept, adapter("d")]) == {
        kept.id: kept.id,
        upgraded.id: old.id,
    }
    assert match_adapters([kept], [old]) == {old.id: kept.id}
    assert match_adapters([old, upgraded], [adapter("b", driver="3")]) == {}


def test_a_change_that_the_roof_shares_is_the_machines_unless_the_driver_changed():
    busy = only([result()], [result(us=15, roof=7.5, kernel="new")])
    assert busy.verdict == "unclear" and "roof moved +50%" in busy.reason
    assert only([result()], [result(us=10, roof=3, kernel="new")]).verdict == "unclear"
    assert only([result()], [result(us=15, roof=7.5, on=adapter(driver="2"))]).verdict == "slower"


def test_drift_is_flagged_but_one_bad_round_is_not():
    throttled = result(us=12, kernel="new", roof_round_us=[5, 5, 5, 5, 5, 6, 6.5, 6.5, 6.5])
    assert not roof_drifted(result(roof_round_us=[5, 5, 5, 5, 50, 5, 5, 5, 5]))
    comparison = only([result()], [throttled])
    assert comparison.roof_drifted and comparison.verdict == "unclear" and "drifted" in comparison.reason


@pytest.mark.parametrize(("wobble", "verdict"), [(0.001, "slower"), (0.04, "unclear")])
def test_stored_repeats_measure_the_noise(store, wobble, verdict):
    for run in range(8):
        store_run(store, f"run{run}", [result(us=10 * (1 + wobble * (-1) ** run))])
    store_run(store, "base", [result()])
    store_run(store, "new", [result(us=10.6, kernel="new")])
    assert compare_runs(store, "base", "latest")[0].verdict == verdict
    assert only([result()], [result(us=10.6, kernel="new")]).verdict == "unclear"


def test_unchanged_cases_in_the_pair_measure_the_noise():
    def verdict(wobble):
        base = [result(f"c{n}") for n in range(12)] + [result()]
        new = [result(f"c{n}", 10 * (1 + wobble * (n - 6) / 6)) for n in range(12)] + [result(us=11, kernel="new")]
        return next(each.verdict for each in compare_results(base, new) if each.case == "case")

    assert (verdict(0.005), verdict(0.15)) == ("slower", "unclear")


def test_pairing_rounds_cancels_a_moody_machine():
    moods = [10, 25, 14, 40, 11, 33, 18, 12]
    a, b = result(rounds=moods, side="a"), result(rounds=[mood * 1.1 for mood in moods], side="b", kernel="new")
    [comparison] = compare_sides([a, b])
    assert (comparison.verdict, comparison.ratio) == ("slower", pytest.approx(1.1))
    with pytest.raises(InputError, match="ab"):
        compare_results([a, b], [a, b])


@pytest.mark.parametrize(("b_times", "verdict"), [((10.02, 10.0), "same"), ((30.0, 20.0), "slower")])
def test_sides_that_are_best_in_different_configurations(b_times, verdict):
    sides = {"a": (10.0, 10.02), "b": b_times}
    results = [result(us=us, side=side, tunables={"N": n}) for side in sides for n, us in enumerate(sides[side])]
    assert [each.verdict for each in compare_sides(results)] == [verdict]


def test_a_new_baseline_keeps_the_old_one_and_a_new_driver_inherits_it(store):
    first = store_run(store, "first", [result(), result("bad", status="wrong")])
    second = store_run(store, "second", [result(us=20, on=adapter(driver="2")), result("bad")])
    assert [each.case for each in accept_baselines(store, first)] == ["case"]
    assert [each.verdict for each in compare_with_baselines(store, second)] == ["slower", "missing"]

    accept_baselines(store, second, note="new driver")
    assert [each.verdict for each in compare_with_baselines(store, second)] == ["same", "same"]
    assert compare_with_baselines(store, first)[-1].ratio == 1
    assert (len(list_baselines(store)), len(list_baselines(store, replaced=True))) == (3, 3)
    accept_baselines(store, second)
    assert (len(list_baselines(store)), len(list_baselines(store, replaced=True))) == (3, 5)
