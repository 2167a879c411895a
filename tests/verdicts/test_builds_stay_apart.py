from farm.reports.csv_export import export_csv
from farm.reports.html.content import gather
from farm.reports.metrics.exposition import exposition
from farm.verdicts.differences import differences
from farm.verdicts.history import find_histories
from farm.verdicts.ranking import latest_results, rank
from tests.support.results import adapter, result, store_run

STOCK = adapter(id="host/cpu/vulkan/mesa-1.0", driver="Mesa 1.0")
# As released versions stored a second build: with a tag in its id alone.
PATCHED = adapter(id="host/cpu/vulkan/mesa-1.0-1a2b3c", driver="Mesa 1.0")
UNVERSIONED = adapter(id="host/cpu/vulkan/swift", driver="Swift")
VERSIONED = adapter(id=UNVERSIONED.id, driver="Swift 5+aaaaaa", reported_driver="Swift", build="aaaaaa")
UPDATED = adapter(id=UNVERSIONED.id, driver="Swift 5+bbbbbb", reported_driver="Swift", build="bbbbbb").tagged("bbbbbb")


def changes(base, new):
    return [str(each) for each in differences(result(on=base), result(on=new))]


def sides(*adapters):
    return [each.name for each in rank(latest_results([result(on=on)] for on in adapters), "driver").standings]


def test_builds_that_a_released_version_stored_stay_apart_and_carry_on(store):
    run = store_run(store, "run", [result(on=STOCK), result(us=20, on=PATCHED)])
    assert sides(STOCK, PATCHED) == ["Mesa 1.0", "Mesa 1.0 build 1a2b3c"]
    assert changes(STOCK, PATCHED) == ["driver: Mesa 1.0 → Mesa 1.0 build 1a2b3c"]
    assert changes(PATCHED, STOCK.tagged("1a2b3c")) == []
    assert exposition(store).count(b"farm_case_duration_seconds{") == 2
    assert b"Mesa 1.0 build 1a2b3c" in export_csv(store, [run])
    assert gather(store, [run])["labels"][PATCHED.id] == "Acme GPU, Mesa 1.0 build 1a2b3c"


def test_builds_from_other_machines_and_homes_are_not_averaged():
    here, there, same = (adapter(card=card, build=build) for card, build in ("xa", "yb", "za"))
    assert sides(here, same) == ["1.0"]
    assert sides(here, there, same) == ["1.0, library a", "1.0, library b"]
    assert sides(here, adapter(card="x", build="b")) == ["1.0", "1.0 build b"]


def test_gaining_a_version_is_no_change_of_driver_but_an_update_is(store):
    assert changes(UNVERSIONED, VERSIONED) == [] and sides(UNVERSIONED, VERSIONED) == [VERSIONED.driver]
    for night, (on, us) in enumerate([(UNVERSIONED, 10)] * 2 + [(VERSIONED, 10)] * 2 + [(UPDATED, 15)] * 3):
        store_run(store, f"night{night}", [result(us=us, on=on)])
    [history] = find_histories(store)
    assert [list(map(str, step.differences)) for step in history.steps] == [["driver: Swift 5+aaaaaa → Swift 5+bbbbbb"]]
    assert b'driver="Swift"' in exposition(store) and b"aaaaaa" not in exposition(store)

    store_run(store, "the old build again", [result(on=VERSIONED)])
    assert [len(each.points) for each in find_histories(store)] == [5, 3]
