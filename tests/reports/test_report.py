import pytest

from farm.store.database import Store
from tests.support.browser import opened
from tests.support.command import farm
from tests.support.results import adapter, result, store_run

HOSTILE = "</script><img src=x onerror=alert(1)><b>%{x}</b>"
RED, GREEN = adapter("red", vendor="Red"), adapter("green", vendor="Green")


def sweep(small_us, kernel):
    return [
        result("small", small_us, on=RED, kernel=kernel, traffic_bytes=1000),
        result("small", 20, on=GREEN, traffic_bytes=1000),
        result("large", 100, on=RED, roof=90, traffic_bytes=1_000_000, tunables={"N": 1}),
        result("large", 150, on=RED, roof=90, traffic_bytes=1_000_000, tunables={"N": 2}),
        result("large", 2000, on=GREEN, roof=90, traffic_bytes=1_000_000),
        result(HOSTILE, 7, on=RED, traffic_bytes=10),
        result(HOSTILE, on=GREEN, status="wrong", reason=HOSTILE),
    ]


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    home = tmp_path_factory.mktemp("report")
    with Store(home / "farm.sqlite") as store:
        for run, (us, kernel) in enumerate([(10, "old"), (10, "old"), (5, "new")]):
            store_run(store, f"run{run}", sweep(us, kernel), title=HOSTILE)
    farm("report", "latest", "-o", home / "report.html", env={"FARM_HOME": str(home)})
    with opened(home / "report.html") as page:
        yield page


@pytest.fixture
def page(loaded):
    loaded.fill("#search", "")
    loaded.select_option("#adapter", "")
    return loaded


def rows(page, table):
    return [row.split("\t") for row in page.locator(f"#{table} tbody tr").all_inner_texts()]


def traces(page, chart, field):
    return page.evaluate("([id, field]) => document.getElementById(id).data.map((t) => t[field])", [chart, field])


def test_ranking_cliffs_and_failures(page):
    page.select_option("#by", "vendor")
    assert rows(page, "ranking") == [
        ["Red", "22.4", "1.00×", "94.9%", "3 of 3", "0"],
        ["Green", "200", "8.94×", "10.6%", "2 of 3", "1"],
    ]
    assert [row[0] for row in rows(page, "cliffs")] == ["Op large", "Op small"]
    assert [row[-2:] for row in rows(page, "failures")] == [["wrong", HOSTILE]]


def test_every_chart_is_drawn_from_the_results(page):
    page.select_option("#case", "Op small")
    for chart in ("heatmap", "bandwidth", "samples", "history", "tunables"):
        assert page.locator(f"#{chart} svg .trace, #{chart} svg .hm").count() > 0, chart
    assert traces(page, "heatmap", "z") == [[[100, 25], [90, 4.5], [pytest.approx(500 / 7), None]]]
    assert traces(page, "bandwidth", "y")[2:] == [pytest.approx([0.2, 100 / 9]), [0.05, 0.5]]
    assert traces(page, "tunables", "y") == [[1, 1.5]]
    assert [len(each) for each in traces(page, "samples", "y")] == [9, 9]
    assert [10, 10, 5] in traces(page, "history", "y")
    assert any("kernel: " in "".join(text or []) for text in traces(page, "history", "text"))


def test_filtering_and_sorting(page):
    page.click("#results th:has-text('Time,') button")
    assert [row[7] for row in rows(page, "results")] == ["5", "7", "20", "100", "150", "2,000", "–"]
    page.click("#results th:has-text('Time,') button")
    page.fill("#search", "LARGE")
    assert [row[7] for row in rows(page, "results")] == ["2,000", "150", "100"]
    page.select_option("#adapter", GREEN.id)
    assert traces(page, "heatmap", "z") == [[[4.5]]]
    page.fill("#search", "no such case")
    assert page.inner_text("#count") == "0 of 7 results"


def test_clicking_the_heat_map_chooses_the_case(page):
    page.select_option("#case", "Op small")
    page.locator("#heatmap .nsewdrag").hover(force=True)
    page.locator("#heatmap .hovertext").wait_for()
    page.locator("#heatmap .nsewdrag").click(force=True)
    assert page.input_value("#case") == "Op large"


def test_names_stay_text(page):
    assert page.locator("img").count() == 0
    assert HOSTILE in page.inner_text("header")
    assert f"Op {HOSTILE}" in page.locator("#heatmap .ytick").all_text_contents()
