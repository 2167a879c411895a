"""A farm of three hosts with three drivers, in network namespaces that have no route out."""

import contextlib
import json
import os
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import pytest

from farm.store.database import Store
from farm.store.fleet import list_fleet
from farm.store.results import load_results
from tests.support.drivers import mesa22, mesa26, swiftshader
from tests.support.effort import thorough
from tests.support.farms import Head, Member, running, wait_for
from tests.support.namespaces import network
from tests.support.unruly_cases import Script

WAIT_S = 3
RAY_PORTS = range(9100, 9140)


class Farm:
    """`old` is the head and has Mesa 22, `new` has Mesa 26, and `swift` has SwiftShader and offers Mesa 22 too."""

    def __init__(self, folder, stack):
        self.hosts = dict(zip(("old", "new", "swift", "laptop"), stack.enter_context(network(4)), strict=True))

        def on(name, icd):
            env = {"VK_DRIVER_FILES": str(icd), "FARM_LOCK_DIR": str(folder / f"locks-{name}")}
            return {"env": env, "prefix": self.hosts[name].prefix}

        ports = ("--ray-ports", f"{RAY_PORTS[0]}-{RAY_PORTS[-1]}")
        flags = ("--name", "old", "--wait", WAIT_S, "--offline-after", 8, *ports)
        self.head = Head(folder / "head", *flags, listen=self.hosts["old"].ip, **on("old", mesa22()))
        stack.enter_context(running(self.head))
        self.new = Member(self.head, "new", mesa26(), "--label", "team=drivers", *ports, **on("new", mesa26()))
        self.swift = Member(self.head, "swift", swiftshader(), "--icd", mesa22(), **on("swift", swiftshader()))
        for member in (self.new, self.swift):
            stack.enter_context(running(member, wait=False))
        self.store = stack.enter_context(Store(self.head.home / "farm.sqlite"))
        self.wait_until("up", "old", "new", "swift")

    def ask(self, *arguments, expect=0):
        """Run a command on the laptop, which is no part of the cluster."""
        command = [*self.hosts["laptop"].prefix, sys.executable, "-m", "farm", *map(str, arguments), "--json"]
        done = subprocess.run(command, env={**os.environ, **self.head.env}, capture_output=True, text=True)
        assert done.returncode == expect, done.stderr + self.logs()
        self.stderr = done.stderr
        return json.loads(done.stdout or "null")

    def wait_until(self, state, *hosts):
        def reached():
            return {(host, state) for host in hosts} <= {
                (h.offer.adapter.host, h.state) for h in list_fleet(self.store)
            }

        wait_for(reached, explain=self.logs)

    def logs(self):
        return "\n".join(daemon.log for daemon in (self.head, self.new, self.swift))


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        farm = Farm(tmp_path_factory.mktemp("hosts"), stack)
        yield farm
        assert "Traceback" not in farm.logs(), farm.logs()


def by_host(document):
    return Counter(result["adapter"]["host"] for result in document["results"] if result["status"] == "ok")


def test_one_submission_runs_on_three_hosts_with_three_drivers(farm, tmp_path):
    assert f"farm join {farm.head.address} --token-file {farm.head.token_file}" in farm.head.log
    script = Script(tmp_path, {"together": "gate", "b": ""})
    run = farm.ask("submit", *script.arguments, "--detach")["run"]
    # Every card is inside the first job at once, and the two drivers of one card take turns.
    wait_for(lambda: len(script.workers("together")) == 3, explain=farm.logs)
    script.open_gate("together")
    document = farm.ask("watch", run)
    assert by_host(document) == {"old": 2, "new": 2, "swift": 4}
    adapters = {result["adapter"]["id"]: result["adapter"] for result in document["results"]}.values()
    drivers = {
        (a["host"], "SwiftShader" if "SwiftShader" in a["device"] else a["driver"].split("Mesa ")[1][:2])
        for a in adapters
    }
    assert drivers == {("old", "22"), ("new", "26"), ("swift", "SwiftShader"), ("swift", "22")}
    assert len({adapter["card"] for adapter in adapters}) == 3


def test_adapters_are_selected_by_label_and_identical_ones_share_a_shard(farm, tmp_path):
    script = Script(tmp_path, dict.fromkeys("abcd", ""))
    selectors = ("--adapter", "team=drivers,backend=Vulkan", "--adapter", "backend=Vulkan,driver=*Mesa 22*")
    document = farm.ask("submit", *script.arguments, *selectors, "--shard")
    assert by_host(document) == {"new": 4, "old": 2, "swift": 2}
    assert sorted(r["case"] for r in document["results"] if r["adapter"]["host"] != "new") == list("abcd")


@thorough
def test_lost_machines_hold_up_nobody_and_their_work_stays_resumable(farm, tmp_path):
    script = Script(tmp_path, {"during": "gate", "after": ""})
    run = farm.ask("submit", *script.arguments, "--detach")["run"]
    wait_for(lambda: len(script.workers("during")) == 3, explain=farm.logs)
    farm.hosts["new"].cut()
    farm.swift.kill()
    script.open_gate("during")

    stopped = farm.ask("watch", run, expect=3)
    assert (stopped["state"], len(stopped["results"]), by_host(stopped)) == ("incomplete", 2, {"old": 2})
    assert f"gave up after {WAIT_S} s" in farm.stderr and "is offline" in farm.stderr
    farm.ask("submit", *script.arguments, "--adapter", "new", expect=3)
    assert "offline: new, swift" in farm.stderr

    farm.hosts["new"].heal()
    farm.swift.start()
    farm.wait_until("up", "new", "swift")
    finished = farm.ask("resume", run)
    assert (len(finished["results"]), by_host(finished)) == (8, {"old": 2, "new": 2, "swift": 4})


@thorough
def test_machines_rejoin_a_head_that_lost_power_and_its_run_carries_on(farm, tmp_path):
    script = Script(tmp_path, {"before": "note", "during": "gate", "after": ""})
    run = farm.ask("submit", *script.arguments, "--adapter", "new,backend=Vulkan", "--detach")["run"]
    wait_for(lambda: script.workers("during"), explain=farm.logs)
    [committed] = load_results(farm.store, run)
    farm.head.kill()
    script.open_gate("during")
    farm.head.start()
    assert by_host(farm.ask("watch", run)) == {"new": 3}
    assert load_results(farm.store, run)[0] == committed and len(script.workers("before")) == 1


def test_ray_keeps_to_the_ports_that_it_was_given(farm):
    api = int(farm.head.address.split(":")[1])
    for daemon in (farm.head, farm.new):
        ports = {port for ip, port in daemon.listening() if ip != "127.0.0.1"}
        assert ports and ports <= {api, *RAY_PORTS}


def test_a_machine_that_leaves_is_offline_and_can_be_forgotten(farm):
    farm.wait_until("up", "swift")
    farm.ask("adapters", "--forget", "swift", expect=2)
    assert farm.swift.stop() == 0
    assert {a["reason"] for a in farm.ask("adapters", "--adapter", "host=swift")} == {"it left the farm"}
    assert {adapter["host"] for adapter in farm.ask("adapters", "--forget", "swift")} == {"old", "new"}


def test_no_process_tried_an_address_that_it_was_not_given(farm):
    assert {name: host.unroutable_attempts() for name, host in farm.hosts.items()} == dict.fromkeys(farm.hosts, 0)

    # The count would show an attempt: here is one at this farm's head, from the switch, which has no route to it.
    switch = replace(farm.hosts["old"], namespace=farm.hosts["old"].switch)
    before = switch.unroutable_attempts()
    command = [*switch.prefix, sys.executable, "-m", "farm", "adapters"]
    assert subprocess.run(command, env={**os.environ, **farm.head.env}, capture_output=True).returncode == 3
    assert switch.unroutable_attempts() > before
