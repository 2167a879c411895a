"""The HTML report, opened from disk in Chromium."""

from fnmatch import fnmatchcase

import pytest
from playwright.sync_api import expect

from farm.reports.html.content import gather
from farm.reports.html.page import render_report
from farm.store.database import Store
from tests.support.browser import browsing
from tests.support.command import farm
from tests.support.results import adapter, result, store_run, total

HOSTILE = "</script><img src=x onerror=alert(1)><b>%{x}</b> & #+"
RED, GREEN, BROKEN = adapter("red", vendor="Red"), adapter("green", vendor="Green"), adapter("blue", vendor="Broken")
SOFT = adapter("cpu", vendor="Soft", software=True)
PEAKS = {"gbps": 10, "gflops": {"float32": 100, "float16": 200}}
MANY_CASES = [f"a_long_name_of_a_case_with_{n}_rows" for n in range(150)]
LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 844}

expect.set_options(timeout=60_000)


def sweep(small_us, kernel):
    large = {"roof": 90, "traffic_bytes": 1_000_000}
    return [
        result("small", small_us, on=RED, kernel=kernel, traffic_bytes=1000, flops=200_000, peaks=PEAKS),
        result("small", 20, on=GREEN, traffic_bytes=1000),
        result("small", on=BROKEN, status="crashed"),
        result("large", 150, on=RED, **large, tunables={"N": 2}, selection_us=80),
        result("large", 100, on=RED, **large, tunables={"N": 1}),
        result("large", 2000, on=GREEN, **large),
        result(HOSTILE, 7, on=RED, traffic_bytes=10),
        result(HOSTILE, on=GREEN, status="wrong", reason=HOSTILE),
        total(10, GREEN, missing=1),
        total(100, RED),
    ]


def crowd():
    adapters = [SOFT, *(adapter(f"card{n}", vendor=f"Maker number {n}") for n in range(19))]
    return [
        result(case, 26_300 + n, on=on, traffic_bytes=n + 1) for on in adapters for n, case in enumerate(MANY_CASES)
    ]


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    home = tmp_path_factory.mktemp("report")
    with Store(home / "farm.sqlite") as store:
        for run, (us, kernel) in enumerate([(10, "old"), (10, "old"), (5, "new")]):
            store_run(store, f"run{run}", sweep(us, kernel), title=HOSTILE)
    farm("report", "latest", "-o", home / "few.html", env={"FARM_HOME": str(home)})
    with Store(home / "many.sqlite") as store:
        (home / "many.html").write_text(render_report(store, [store_run(store, "run", crowd())]), encoding="utf-8")
    return home


@pytest.fixture(scope="module")
def page():
    with browsing(["file:"], offline=True, has_touch=True) as tab:
        yield tab


@pytest.fixture
def show(page, reports):
    def at(view="", report="few", size=LAPTOP):
        page.set_viewport_size(size)
        page.goto(f"{(reports / report).as_uri()}.html#{view}")
        return page

    return at


def rows(page, table):
    script = "rows => rows.map((row) => [...row.cells].map((cell) => cell.textContent.trim()))"
    return page.locator(f"#{table} tbody tr").evaluate_all(script)


def column(page, table, index):
    return [row[index] for row in rows(page, table)]


def traces(page, chart, field):
    page.wait_for_selector(f"#{chart} svg .trace", state="attached")
    return page.evaluate("([id, field]) => document.getElementById(id).data.map((t) => t[field])", [chart, field])


def search(page, text):
    page.fill("#search", text)
    page.wait_for_function("(text) => new URLSearchParams(location.hash.slice(1)).get('search') === text", arg=text)


def swipe(page, x, y, right=0, down=0):
    touch = page.context.new_cdp_session(page)
    for step in range(6):
        point = {"x": x + right * step / 5, "y": y + down * step / 5}
        touch.send("Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": [point]})
    # A finger that is lifted would fling the page, which would then move during the next test.
    touch.send("Input.dispatchTouchEvent", {"type": "touchCancel", "touchPoints": []})


def test_ranking_cliffs_and_failures(show):
    assert rows(show("by=vendor"), "ranking") == [
        ["Red", "22.4", "1.00×", "95%", "3 of 3", "0"],
        ["Green", "200", "8.94×", "11%", "2 of 3", "1"],
        ["Broken", "–", "–", "–", "0 of 3", "1"],
    ]
    page = show("tab=cliffs")
    assert column(page, "cliffs", 0) == ["Op large", "Op small"]
    assert "A cliff is a case that" in page.inner_text("main")
    assert [row[2:4] for row in rows(show("tab=failures"), "failures")] == [
        ["wrong", HOSTILE],
        ["crashed", "it is crashed"],
    ]


def test_the_heat_map_shows_the_rows_that_are_marked_in_the_results(show):
    assert rows(show(), "heatmap")[:3] == [
        ["Op small", "crashed", "20 µs cliff, 25%", "5 µs 100%"],
        ["Op large", "–", "2,000 µs cliff, 4.5%", "100 µs 90%"],
        [f"Op {HOSTILE}", "–", "wrong", "7 µs 71%"],
    ]
    marked = [row[2:4] for row in rows(show("tab=results&search=large"), "results")]
    assert marked == [["150", ""], ["100", "★"], ["2,000", "★"]]


def test_a_partial_total_is_never_the_fastest(show):
    assert rows(show("colour=speed&op=model"), "heatmap") == [["model net.onnx", "–", "10 µs partial", "100 µs 100%"]]
    page = show("tab=models")
    assert [row[2:5] for row in rows(page, "models")] == [["100", "whole", "100%"], ["10", "PARTIAL", "75%"]]
    assert column(page, "uncovered", 0) == ["Rare"]
    assert traces(page, "operators", "x") == [[100, 100]]


def test_the_charts_are_drawn_from_the_results(show):
    page = show("tab=charts")
    assert traces(page, "bandwidth", "y")[:2] == [pytest.approx([0.2, 100 / 9]), [0.05, 0.5]]
    assert traces(page, "roofline", "x") == [[5, 10, 400], [5, 20, 400], [200]]
    assert traces(page, "roofline", "y") == [[50, 100, 100], [50, 200, 200], [40]]
    assert traces(page, "tunables", "x") == [[], [1.5, 1]]
    point = page.locator("#roofline .point")
    point.hover(force=True)
    page.wait_for_selector("#roofline .hovertext")
    point.click(force=True)
    expect(page.locator("#case-name")).to_have_text("Op small")


def test_an_adapter_with_only_failures_breaks_nothing(show):
    page = show(f"tab=charts&adapter={BROKEN.id}&case=Op small")
    expect(page.locator("#samples")).to_have_text("This case has no time here: crashed.")
    assert page.locator("#history .empty, #bandwidth .empty, #roofline .empty, #tunables .empty").count() == 4


def test_a_click_or_enter_opens_a_case(show):
    page = show()
    page.get_by_text("5 µs 100%").click()
    assert [len(each) for each in traces(page, "samples", "x")] == [9, 9]
    assert column(page, "configurations", 0) == ["Red GPU", "Broken GPU", "Green GPU"]
    assert traces(page, "history", "y")[0] == [10, 10, 5]
    assert "kernel: " in traces(page, "history", "text")[1][0]
    page.go_back()
    expect(page.locator("#case")).to_be_hidden()

    link = page.locator("#heatmap").get_by_role("link", name="Op large")
    link.press("Enter")
    expect(page.locator("#case-name")).to_have_text("Op large")
    page.keyboard.press("Escape")
    page.wait_for_url(lambda url: "case=" not in url)
    expect(link).to_be_focused()


def test_a_steady_history_is_not_magnified(show):
    page = show("tab=results")
    page.locator("#results").get_by_role("link", name=HOSTILE).first.click()
    assert set(traces(page, "history", "y")[0]) == {7}
    low, high = page.evaluate("document.getElementById('history').layout.yaxis.range")
    assert (10**low, 10**high) == pytest.approx((7 / 1.1, 7 * 1.1))


def test_names_stay_text(show):
    page = show("tab=results")
    page.locator("#results").get_by_role("link", name=HOSTILE).first.click()
    expect(page.locator("#case-name")).to_have_text(f"Op {HOSTILE}")
    assert HOSTILE in page.inner_text("header") and HOSTILE in page.inner_text("#configurations")
    assert page.locator("img").count() == 0


def test_the_view_survives_reload_back_and_forward(show):
    def state():
        controls = [page.input_value("#search"), page.input_value("#op"), page.inner_text("#adapter-summary")]
        return controls, column(page, "results", 2), page.is_visible("#case")

    page = show()
    page.get_by_role("link", name="Results").click()
    page.wait_for_selector("#results table")
    states = [state()]
    for step in (
        lambda: (search(page, "l"), search(page, "LARGE")),
        lambda: page.select_option("#op", "Op"),
        lambda: page.get_by_role("button", name="Time, µs").click(),
        lambda: (page.click("#adapter-summary"), page.get_by_label("Red GPU").check(), page.keyboard.press("Escape")),
        lambda: page.get_by_role("cell", name="150").click(),
    ):
        step()
        states.append(state())
    assert states[-1] == (["LARGE", "Op", "1 of 3 adapters"], ["100", "150"], True)

    page.reload()
    assert state() == states[-1]
    for move, expected in [*((page.go_back, each) for each in states[-2::-1]), (page.go_forward, states[1])]:
        move()
        assert state() == expected


def test_an_address_from_another_report_is_explained(show):
    page = show("tab=constructor&adapter=gone&sort-heatmap=nothing&by=__proto__&case=%E0")
    assert "adapter “gone”" in page.inner_text("#unknown") and len(rows(page, "heatmap")) == 4


@pytest.mark.parametrize(
    ("view", "table", "reason"),
    [
        ("tab=failures&search=+nonesuch+", "failures", "No case matches “nonesuch”."),
        ("tab=charts&search=s*l?l", "tunables", "No case matches “s*l?l”. A glob must match a whole name."),
        ("search=small&op=model", "heatmap", "“small” matches 1 case, but none of model."),
        (f"search=large&adapter={BROKEN.id}", "heatmap", "The chosen cases have no results on Broken GPU."),
        ("tab=failures&search=large", "failures", "The filter hides all that there is to show here."),
    ],
)
def test_an_empty_view_gives_its_true_reason(show, view, table, reason):
    expect(show(view).locator(f"#{table}")).to_have_text(reason)


def test_the_sides_of_an_ab_run_are_named_after_their_adapter(store):
    run = store_run(store, "run", [result(side="a"), result(side="b")], kind="ab", experiment=True)
    assert sorted(gather(store, [run])["labels"].values()) == ["Acme GPU, side A", "Acme GPU, side B"]


def test_search_takes_words_and_the_globs_of_the_command_line(show):
    page = show(f"adapter={SOFT.id}", "many")
    globs = ["*_1?_rows", "a*with_[2-4]_*", "*_[!1-8]_rows", "*[9-1]*", "a*_*_*_*_*_*_*_*_*_*_*_*_*x", "*[", "(*"]
    wanted = {glob: [case for case in MANY_CASES if fnmatchcase(case, glob)] for glob in globs}
    wanted |= dict.fromkeys(["  _149_ ", "OP  149", "o? *149*"], MANY_CASES[-1:])
    for text, cases in wanted.items():
        search(page, text)
        assert column(page, "heatmap", 0) == [f"Op {case}" for case in cases], text


def test_sorting_starts_at_the_top_and_keeps_the_focus(show):
    page = show("tab=results", "many")
    drawn = len(rows(page, "results"))
    page.locator("#results tbody tr").last.scroll_into_view_if_needed()
    expect(page.locator("#results tbody tr")).to_have_count(2 * drawn)
    page.get_by_role("button", name="Time, µs").focus()
    for first in ("26,300", "26,400"):
        page.keyboard.press("Enter")
        assert column(page, "results", 2)[0] == first
        assert page.evaluate("document.getElementById('results').scrollTop") == 0


@pytest.mark.parametrize("size", [LAPTOP, PHONE])
def test_a_crowded_heat_map_stays_readable(show, size):
    page = show("by=backend", "many", size)
    assert column(page, "ranking", 0) == ["Vulkan (GPU and software)"]
    assert page.evaluate("document.documentElement.scrollWidth") == size["width"]
    cells = page.locator("#heatmap :is(td, th)")
    assert cells.evaluate_all("cells => cells.every((cell) => cell.scrollWidth <= cell.clientWidth + 1)")
    page.locator("#heatmap").evaluate("(map) => { map.scrollTo(9999, 1500); scrollTo(0, 9999); }")
    row = page.locator("#heatmap tbody tr").nth(60)
    row.locator("td").last.scroll_into_view_if_needed()
    for seen in (page.locator("#heatmap thead th").last, row.locator("th"), row.locator("td").last):
        expect(seen).to_be_in_viewport(ratio=0.95)


def test_a_swipe_scrolls(show):
    page = show("colour=speed", "many", PHONE)
    page.locator("#heatmap").evaluate("(map) => { map.scrollTo(0, 0); scrollTo(0, 9999); }")
    swipe(page, 340, 500, right=-150)
    page.wait_for_function("() => document.getElementById('heatmap').scrollLeft > 50")

    page = show("tab=charts", "few", PHONE)
    page.evaluate("scrollTo(0, 0)")
    axis = "document.getElementById('bandwidth').layout.yaxis.range"
    before, box = page.evaluate(axis), page.locator("#bandwidth .nsewdrag").bounding_box()
    swipe(page, 200, box["y"] + 200, down=-150)
    page.wait_for_function("() => scrollY > 50")
    assert page.evaluate(axis) == before
