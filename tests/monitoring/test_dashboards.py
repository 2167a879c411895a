"""Made-up farms, through the metrics and a real Prometheus to Grafana's own code."""

import re
import tomllib
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from farm.store.database import Store
from farm.verdicts.ranking import rank
from tests.support import scraped_farms
from tests.support.grafana import DASHBOARDS, running_grafana
from tests.support.prometheus import backfill, running_prometheus
from tests.support.scraped_farms import AWKWARD_NAMES, DAY, HOUR, ScrapedFarm

TABLES = tomllib.loads(Path(__file__).with_name("dashboard_tables.toml").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def farms(tmp_path_factory):
    """Each of scraped_farms.STORIES by its name. They lie too far apart for one's dashboards to see another."""
    folder, told = tmp_path_factory.mktemp("dashboards"), {}
    for index, story in enumerate(scraped_farms.STORIES):
        with Store(folder / f"{index}.sqlite") as store:
            told[story.__name__] = farm = ScrapedFarm(store, datetime(2020, 1, 1, tzinfo=UTC) + 100 * index * DAY)
            story(farm)
    backfill(folder, "".join(sample for farm in told.values() for sample in farm.samples) + "# EOF\n")
    with running_prometheus(folder) as prometheus, running_grafana(prometheus) as grafana:
        yield {
            name: SimpleNamespace(grafana=grafana.at(farm.now), now=farm.now, results=farm.results)
            for name, farm in told.items()
        }


@pytest.fixture(scope="module")
def lab(farms):
    return farms["lab"].grafana


@pytest.fixture(scope="module")
def defaults(lab):
    return {name: lab.open(name) for name in DASHBOARDS}


def cells_of(page):
    return [cell for panel in page.panels.values() for row in panel["rows"] for cell in row]


@pytest.mark.parametrize("name", DASHBOARDS)
def test_every_panel_has_an_expected_table(name):
    assert list(TABLES[name]) == [panel["title"] for panel in DASHBOARDS[name]["panels"]]


@pytest.mark.parametrize(("name", "title"), [(name, title) for name in TABLES for title in TABLES[name]])
def test_each_panel_shows_its_table(defaults, name, title):
    panel = defaults[name].panels[title]
    expected = [[cell.strip() for cell in line.split("|")] for line in TABLES[name][title].splitlines()]
    # Rounding decides between 50 µs and 50.0 µs.
    shown = [[re.sub(r"\.0+\b|(\.\d*?)0+\b", r"\1", cell) for cell in row] for row in panel["rows"]]
    assert sorted(shown) == sorted(expected)
    # Rows that tie come in any order.
    column = panel["sortedBy"]
    assert [row[column] for row in shown] == [row[column] for row in expected]


def test_the_variables_open_on_something_worth_seeing(defaults):
    chosen = {
        name: {key: value for key, value in page.chosen.items() if value != "$__all"} for name, page in defaults.items()
    }
    assert chosen == {
        "case": {"op": "Add", "case": "add"},
        "drivers": {"device": "A1", "backend": "Vulkan", "new": "10", "base": "9"},
        "fleet": {},
        "models": {"case": "net.onnx"},
        "regressions": {},
        "runtimes": {"base": "wgpu", "new": "dawn"},
        "vendors": {"by": "vendor", "drivers": "1"},
    }
    assert defaults["drivers"].options["base"] == ["9", "8"]


def test_a_variable_offers_what_those_before_it_leave(lab):
    assert lab.open("case", op="Sum").options["case"] == ["cols", "rows"]
    assert lab.open("drivers", device="B1").options["new"] == ["1"]
    assert lab.open("runtimes", base="dawn").chosen["new"] == "wgpu"


def test_a_case_shows_its_arithmetic_and_marks_new_drivers(farms, lab):
    page = lab.open("case", op="MatMul", host="alpha", runtime="wgpu")
    rates = [("10", "2 TFLOPS"), ("8", "1 TFLOPS"), ("9", "2 TFLOPS")]
    assert page.panels["Arithmetic"]["rows"] == [[f"alpha A1 {driver} Vulkan wgpu", rate] for driver, rate in rates]
    assert sorted((row["driver"], row["Arithmetic"]) for row in page.records("Latest on each adapter")) == rates
    last = farms["lab"].now - HOUR
    marks = [
        [1000 * when.timestamp(), "New driver on alpha", text]
        for when, text in ((last - DAY, "A1: 9"), (last, "A1: 10"))
    ]
    assert sorted(page.marks) == marks
    assert lab.open("case", device="B1").marks == []


def test_share_of_the_roof_bars_run_from_nothing_to_the_roof(defaults):
    assert defaults["vendors"].panels["Share of the roof"]["scale"] == [0, 1]


@pytest.mark.parametrize("by", ["vendor", "driver", "backend"])
def test_the_ranking_keeps_runtimes_apart_as_compare_does(farms, lab, by):
    times = [1e6 * numbers[0] for numbers in lab.open("vendors", by=by).panels["Ranking"]["numbers"]]
    assert times == pytest.approx([each.time_us for each in rank(farms["lab"].results, by).standings])


def test_replaced_drivers_can_be_ranked_too(lab):
    page = lab.open("vendors", by="driver", drivers="0", vendor="Acme", runtime="wgpu")
    assert [row["side"] for row in page.records("Ranking")] == ["9", "8", "10"]


@pytest.mark.parametrize("chosen", [["wgpu"], ["dawn"], ["dawn", "wgpu"]])
def test_the_runtime_is_a_filter(lab, chosen):
    tables = {"case": "Latest on each adapter", "regressions": "Wrong results", "fleet": "Health and coverage"}
    for name, title in (tables | {"drivers": "Correctness", "models": "Latest on each adapter"}).items():
        assert {row["runtime"] for row in lab.open(name, runtime=chosen).records(title)} == set(chosen), name


@pytest.mark.parametrize(
    ("story", "new", "base", "ratio"),
    [
        ("rollback", "9", "10", "0.50 × [green]"),
        ("one_of_three_cards_updated", "10", "9", "2.00 × [red]"),
        ("two_cards_with_a_driver_each", "10", "9", "2.00 × [red]"),
        ("side_by_side", "Mesa 22.10", "Mesa 22.9", "2.00 × [red]"),
        ("retired_card", "9", "8", "2.00 × [red]"),
        ("just_installed", "11", "10", "Nothing compared"),
        ("single_driver", "10", "", "Nothing compared"),
        ("always_wrong", "10", "9", "1.00 ×"),
    ],
)
def test_drivers_opens_on_the_installed_driver_against_the_one_before(farms, story, new, base, ratio):
    page = farms[story].grafana.open("drivers")
    assert (page.chosen["device"], page.chosen["new"], page.chosen["base"]) == ("Z1", new, base)
    assert (page.stat("The new driver is"), page.stat("Time, new over base")) == ("installed", ratio)
    assert "0 [green]" not in cells_of(page)
    assert page.stat("Wrong or failed") == {"always_wrong": "1 [red]", "just_installed": "No data"}.get(story, "0")
    assert page.stat("Broken by the new driver") == (ratio if ratio == "Nothing compared" else "0")


def test_an_old_address_says_that_its_driver_was_replaced(lab):
    page = lab.open("drivers", base="8", new="9")
    assert (page.stat("The new driver is"), page.stat("Broken by the new driver")) == ("replaced [orange]", "0")


@pytest.mark.parametrize("name", DASHBOARDS)
def test_nothing_is_green_when_the_head_gives_no_data(farms, lab, name):
    page = lab.at(farms["lab"].now + DAY).open(name)
    assert not [cell for cell in cells_of(page) if "[green]" in cell]
    assert [["0"]] not in [panel["rows"] for panel in page.panels.values()]


def test_no_regressions_are_claimed_without_baselines(farms):
    assert farms["single_driver"].grafana.open("regressions").stat("Confirmed regressions") == "No baselines"


def test_every_name_in_a_table_links_to_its_history(defaults, lab):
    linked = set()
    for page in defaults.values():
        for title in (title for title, panel in page.panels.items() if "links" in panel):
            for row, links in zip(page.records(title), page.panels[title]["links"], strict=True):
                assert len(links) == ("case" in row)
                linked |= {(row["op"], row["case"], link) for link in links}
    assert len(linked) == 6
    for op, case, link in linked:
        page = lab.follow(link)
        assert (page.name, page.chosen["case"]) == ("models" if op == "model" else "case", case)
        assert page.records("Latest on each adapter")


def test_awkward_names_survive_variables_and_links(farms):
    grafana, title = farms["awkward_names"].grafana, "Each case's change, worst first"
    drivers = grafana.open("drivers")
    name = "".join(AWKWARD_NAMES)
    assert [drivers.chosen[each] for each in ("device", "new", "base")] == [name, f"2 {name}", f"1 {name}"]
    assert sorted(row["case"] for row in drivers.records(title)) == sorted(AWKWARD_NAMES)
    for table, column in ((title, "Median"), ("Models", "Total")):
        for row, [link] in zip(drivers.records(table), drivers.panels[table]["links"], strict=True):
            page = grafana.follow(link)
            assert page.chosen["case"] == row["case"]
            times = [1e6 * numbers[0] for numbers in page.panels["Latest on each adapter"]["numbers"]]
            step = AWKWARD_NAMES.index(row["case"]) + 1 if column == "Median" else 100
            assert times == pytest.approx([step, 2 * step])
    for hosts in ([name], [name, "other"]):
        assert [row["host"] for row in grafana.open("fleet", host=hosts).records("Health and coverage")] == [name]
    assert grafana.open("vendors", by="device").panels["Time against the fastest"]["rows"][0][0] == name
