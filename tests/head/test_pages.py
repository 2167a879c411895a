"""The head's web page, in Chromium."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from farm.client.protocol import comparison_page, run_page
from farm.model.adapter import Capabilities, Offer
from farm.model.fleet import Machine
from farm.model.schedule import Finding
from farm.store.baselines import accept_baselines
from farm.store.findings import replace_findings
from farm.store.runs import set_state
from tests.support.browser import browsing
from tests.support.results import adapter, result, store_run
from tests.support.served import READ_ONLY, TOKEN, released_store, served

MARKUP = '"><img src=x onerror=alert(1)></script>'
OLD, NEW = adapter(driver="1.0"), adapter(driver=f"2.0 {MARKUP}")


def fill(farm):
    def add(run, results, minutes, **fields):
        store_run(farm.store, run, results, created_at=datetime.now(UTC) + timedelta(minutes=minutes), **fields)

    steady = [result(f"steady_{n}", 20 + n) for n in range(4)]
    add("before", [result(MARKUP, 10), *steady], 1, title="Main branch", tags={"pr": "6"}, user="ada")
    add("drivers", [result("a", 10, on=OLD), result("a", 5, on=NEW)], 2, title="Two drivers")
    add("waiting", [result()], 3, title="Still going")
    add(
        "after",
        [result(MARKUP, 20, kernel="patched"), *steady],
        4,
        title=f"Patch {MARKUP}",
        tags={"pr": "7&8", "<b>": MARKUP},
    )
    set_state(farm.store, "waiting", "running")
    accept_baselines(farm.store, "before")
    replace_findings(farm.store, "nightly", [Finding(kind="slower", op="Op", case=MARKUP, adapter=NEW, ratio=1.5)])
    offer = Offer(adapter=NEW, capabilities=Capabilities(), lock="lock", unusable=f"it is made up {MARKUP}")
    farm.coordinator.fleet.admit(Machine(name="host", instance="1", node="0" * 56, offers=[offer]), local=True)


@pytest.fixture(scope="module")
def head(tmp_path_factory):
    with served(released_store(tmp_path_factory.mktemp("head"))) as head:
        fill(head.farm)
        yield head


@pytest.fixture(scope="module")
def tab():
    with browsing(["http://127.0.0.1:", "http://localhost:"]) as page:
        yield page


@pytest.fixture
def page(tab):
    tab.context.clear_cookies()
    tab.set_viewport_size({"width": 1400, "height": 1000})
    return tab


def sign_in(page, url, token=READ_ONLY):
    page.goto(url)
    page.get_by_label("Token").fill(token)
    with page.expect_navigation():
        page.get_by_role("button", name="Sign in").click()


def follow(page, locator):
    with page.expect_navigation():
        locator.click()


def listed(page):
    return page.locator("#runs tbody code").all_inner_texts()


def verdicts(page):
    return page.locator("#verdicts .state").all_inner_texts()


def test_the_front_page_shows_the_farm_and_leads_to_a_report(head, page):
    sign_in(page, head.url)
    for section, words in {"adapters": NEW.id, "queue": "Still going", "findings": "1.50", "runs": MARKUP}.items():
        assert words in page.locator(f"#{section}").inner_text()
    assert not page.locator("img, script").count()
    assert listed(page)[:4] == ["after", "waiting", "drivers", "before"]

    follow(page, page.get_by_role("link", name="pr=7&8"))
    assert listed(page) == ["after"]
    page.get_by_label("Tag").fill("pr")
    page.get_by_label("Title").fill(" main*ch ")
    follow(page, page.get_by_role("button", name="Filter"))
    assert listed(page) == ["before"]
    page.go_back()
    assert (listed(page), page.get_by_label("Title").input_value()) == (["after"], "")
    page.go_forward()

    follow(page, page.locator("#runs").get_by_role("link", name="before"))
    assert page.url == head.url + run_page("before")
    assert MARKUP in page.locator("#heatmap table").inner_text()
    follow(page, page.get_by_role("link", name="All runs"))
    page.goto(f"{head.url}/?limit=2")
    follow(page, page.get_by_role("link", name="Show older runs"))
    assert len(listed(page)) == 5


def test_each_kind_of_comparison_is_reached_from_the_list(head, page):
    sign_in(page, head.url)
    page.get_by_label("before as the base").check()
    page.get_by_label("after as the new run").check()
    follow(page, page.get_by_role("button", name="Compare"))
    assert page.url == f"{head.url}/compare?run=after&base=before"
    assert verdicts(page) == ["slower", *["same"] * 4] and MARKUP in page.locator("#verdicts").inner_text()
    assert not page.locator("img, script").count()
    follow(page, page.get_by_role("link", name=f"Op {MARKUP}"))
    assert page.inner_text("#case-name") == f"Op {MARKUP}"

    page.goto(head.url)
    follow(page, page.locator("#runs tr", has_text="Patch").get_by_role("link", name="Verdicts"))
    assert verdicts(page)[0] == "slower" and "baselines" in page.locator("dl").inner_text()

    page.goto(head.url + comparison_page("drivers"))
    page.get_by_label("Base adapter").select_option(label="Acme GPU, 1.0")
    page.get_by_label("New adapter").select_option(NEW.id)
    follow(page, page.get_by_role("button", name="Compare two adapters"))
    assert verdicts(page) == ["faster"]


def test_a_pasted_address_survives_signing_in_and_becomes_permanent(head, page):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    sign_in(page, f"{head.url}/compare?base=bef&run=latest&utm_source=mail", "wrong")
    assert "not a token" in page.get_by_role("alert").inner_text() and not page.context.cookies()
    sign_in(page, page.url, f" {READ_ONLY} ")
    assert page.url == head.url + comparison_page("after", "before")

    page.context.clear_cookies()
    sign_in(page, f"{head.url}/runs/latest#tab=results&search=steady_1")
    assert page.locator("#results tbody tr").count() == 1

    # localhost and 127.0.0.1 are different sites.
    page.goto(f"http://localhost:{head.port}/healthz")
    page.set_content(f"<a href='{head.url}/runs/latest~1'>a link in a pull request</a>")
    follow(page, page.get_by_role("link"))
    assert page.url == head.url + run_page("waiting") and page.title().startswith("farm report")
    assert not any(READ_ONLY in url for url in asked)


def test_signing_in_grants_only_reading_and_outlasts_the_head(page, tmp_path):
    with served(tmp_path / "store") as first:
        sign_in(page, first.url, TOKEN)
        [cookie] = page.context.cookies()
        assert cookie["httpOnly"] and cookie["expires"] > 0 and TOKEN not in cookie["value"]
        assert page.request.post(f"{first.url}/api/v1/runs").status == 403
    with served(tmp_path / "store", port=first.port, token="another-token-of-the-head") as rekeyed:
        assert page.goto(rekeyed.url).status == 401
    with served(tmp_path / "store", port=first.port) as again:
        page.goto(again.url)
        assert "No runs yet" in page.inner_text("main") and "farm join" in page.inner_text("main")
        follow(page, page.get_by_role("button", name="Sign out"))
        assert page.title().startswith("Sign in")


def test_pages_fit_a_phone(head, page):
    page.set_viewport_size({"width": 360, "height": 740})
    sign_in(page, head.url)
    for path in ("/", comparison_page("after", "before"), comparison_page("drivers"), run_page("after")):
        page.goto(head.url + path)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path


def test_strangers_learn_nothing_and_mistakes_are_explained(head):
    with head.http(None, "") as stranger, head.http(READ_ONLY, "") as reader:
        assert len({stranger.get(path).text for path in ("/runs/after", "/runs/nonesuch")}) == 1
        assert {stranger.get(path).status_code for path in ("/", "/runs/after", "/compare?run=after")} == {401}
        for path in ("/?next=//elsewhere.invalid", "/runs/%5C%5Celsewhere.invalid", "/runs/%0D%0Aa:b"):
            moved = stranger.post(path, data={"token": READ_ONLY, "next": "//elsewhere.invalid"})
            assert str(moved.next_request.url).startswith(f"{head.url}/")
        for path, status, words in [
            ("/runs/nonesuch", 404, "no run matches"),
            ("/nonesuch", 404, "Not Found"),
            ("/compare", 400, "choose the new run"),
            ("/compare?run=after&min_effect=2", 400, "min_effect"),
            ("/compare?run=drivers&base_adapter=none&new_adapter=*", 400, "none"),
            ("/?limit=many", 400, "limit"),
            (f"/?limit={10**30}&tag=%00&title=%25", 200, "No run matches"),
        ]:
            response = reader.get(path, headers={"Accept": "text/html"})
            assert response.status_code == status and re.search(f"<main>.*{words}", response.text, re.DOTALL), path
