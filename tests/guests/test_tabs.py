"""A real Chromium in another network namespace joins a real head over HTTPS."""

import json
import os
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from farm.store.database import Store
from farm.store.fleet import list_fleet
from farm.store.results import load_results
from farm.store.runs import find_run
from tests.support.drivers import mesa26
from tests.support.effort import when_thorough
from tests.support.farms import Head, running, wait_for
from tests.support.guests import accept_invitation, phone
from tests.support.namespaces import network

expect.set_options(timeout=120_000)

# Lets a test act at the very moment when the page gets a given call, and notes what the page's own code does.
SPY = """
const seen = (window.seen = {devices: [], writes: [], wakeLocks: 0, triggers: {}});
const request = GPUAdapter.prototype.requestDevice;
GPUAdapter.prototype.requestDevice = async function (...given) {
  seen.devices.push(Object.assign(await request.apply(this, given), {madeAt: Date.now()}));
  return seen.devices.at(-1);
};
const lock = WakeLock.prototype.request;
WakeLock.prototype.request = function (kind) { seen.wakeLocks++; return lock.call(this, kind); };
window.WebSocket = class extends WebSocket {
  constructor(url) {
    super(url);
    this.addEventListener("message", ({data}) => {
      if (typeof data === "string") return;
      const end = 4 + new DataView(data).getUint32(0, true);
      const {call, name} = JSON.parse(new TextDecoder().decode(data.slice(4, end)));
      if (call === "write") seen.writes.push([name ?? null, data.byteLength - end]);
      const trigger = seen.triggers[call];
      delete seen.triggers[call];
      trigger?.();
    });
  }
};
"""
ON_THE_GUEST = ("--adapter", "guest=yes", "--budget", 0.01)


class Lab:
    def __init__(self, folder, stack):
        self.host, away = stack.enter_context(network(2))
        flags = ("--tls", "--name", "lab", "--runtime", "wgpu", "--runtime", "dawn")
        env = {"VK_DRIVER_FILES": str(mesa26())}
        self.head = Head(folder / "head", *flags, env=env, prefix=self.host.prefix, listen=self.host.ip)
        stack.enter_context(running(self.head))
        self.store = stack.enter_context(Store(self.head.home / "farm.sqlite"))
        self.browser = stack.enter_context(phone(folder / "phone", away))
        self.browser.add_init_script(f"if (navigator.gpu) {{{SPY}}}")
        self.invitation = self.ask("invite")
        self.page = self.browser.pages[0]
        accept_invitation(self.page, self.invitation["link"], "It's a <phone>")
        self.wait_until("up")

    def ask(self, *arguments):
        command = [*self.host.prefix, sys.executable, "-m", "farm", *map(str, arguments), "--json"]
        env = {**os.environ, "FARM_HOME": str(self.head.home)}
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr + self.head.log
        return json.loads(done.stdout)

    def submit(self, *arguments):
        return self.ask("submit", "--detach", *arguments)["run"]

    def results(self, run):
        wait_for(lambda: find_run(self.store, run).state == "done", explain=lambda: self.head.log)
        return load_results(self.store, run)

    def wait_until(self, state):
        def guest():
            return next(
                (each for each in list_fleet(self.store) if each.offer.adapter.guest and each.state == state), None
            )

        return wait_for(guest, explain=lambda: self.head.log + self.page.inner_text("body"))

    def open_again(self):
        self.page = self.browser.new_page()
        self.page.goto(self.invitation["link"])
        expect(self.page.get_by_label("A name for this device")).to_have_value("It's a <phone>")
        self.page.get_by_role("button", name="Start").click()


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with ExitStack() as stack:
        lab = Lab(tmp_path_factory.mktemp("tabs"), stack)
        yield lab
    assert "Traceback" not in lab.head.log and lab.invitation["link"].partition("#")[2] not in lab.head.log


def test_one_submission_runs_on_wgpu_dawn_and_a_tab_that_is_closed_and_reopened(lab):
    assert lab.invitation["warnings"] == [] and lab.page.evaluate("seen.wakeLocks")
    before = lab.wait_until("up").offer.adapter
    runtimes = ("--runtime", "wgpu", "--runtime", "dawn", "--runtime", "chromium")
    run = lab.submit("--suite", "conformance", "--op", "Slice", "--check-only", *runtimes)
    lab.page.wait_for_function("() => seen.writes.length")
    lab.browser.new_page()
    lab.page.close()
    assert "closed" in lab.wait_until("offline").reason
    assert find_run(lab.store, run).state == "running"
    lab.open_again()

    results = lab.results(run)
    assert {each.status for each in results} <= {"ok", "skipped"}
    counts = Counter((each.adapter.runtime, each.adapter.guest) for each in results)
    assert counts == dict.fromkeys([("wgpu", None), ("dawn", None), ("chromium", "It's a <phone>")], len(results) // 3)
    assert all(each.adapter == before for each in results if each.adapter.guest)
    expect(lab.page.get_by_role("listitem")).to_have_count(len(results) // 3)
    assert lab.page.evaluate("document.documentElement.scrollWidth") <= 360


def case_file(folder, **space):
    tensor = {"dtype": "float32", "shape": [8, 300]}
    case = {"name": "rows", "attrs": {"axis": 1}, "inputs": {"x": tensor}, "outputs": {"y": tensor}}
    (folder / "scan.json").write_text(json.dumps({"op": "CumSum", "tunableSpace": space, "cases": [case]}))
    return folder / "scan.json"


def test_inputs_cross_the_link_once_and_the_result_is_labelled(lab, tmp_path):
    lab.page.evaluate("seen.writes.length = 0")
    results = lab.results(lab.submit(case_file(tmp_path, WORKGROUP_SIZE=[64, 128]), "--check-only", *ON_THE_GUEST))
    assert {(each.status, each.adapter.labels["guest"]) for each in results} == {("ok", "yes")}
    named = [(name, size) for name, size in lab.page.evaluate("seen.writes") if name]
    sent = Counter(name for name, size in named if size)
    assert set(sent.values()) == {1} and len(named) > len(sent)


@pytest.mark.parametrize(
    "mishap",
    [
        "seen.devices.at(-1).destroy()",
        "Object.defineProperty(document, 'hidden', {value: true, configurable: true});"
        " setTimeout(() => { delete document.hidden; document.dispatchEvent(new Event('visibilitychange')); }, 1500)",
        when_thorough("for (const until = Date.now() + 3500; Date.now() < until; );"),
        when_thorough("location.reload()"),
    ],
    ids=["lost device", "hidden", "frozen", "reloaded"],
)
def test_a_mishap_while_timing_costs_that_job_and_nothing_of_it_is_kept(lab, mishap, tmp_path):
    before = lab.wait_until("up").offer.adapter
    lab.page.evaluate(f"seen.triggers.endTiming = () => {{ sessionStorage.struck = Date.now(); {mishap} }}; 0")
    [result] = lab.results(lab.submit(case_file(tmp_path), *ON_THE_GUEST))
    assert (result.status, result.adapter) == ("ok", before) and result.median_us
    assert lab.page.evaluate("seen.devices.at(-1).madeAt > sessionStorage.struck")


def test_stop_ends_the_visit(lab):
    lab.page.get_by_role("button", name="Stop").click()
    assert "Stop" in lab.wait_until("offline").reason
    expect(lab.page.get_by_role("button", name="Start")).to_be_visible()
