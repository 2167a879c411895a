"""Random kills and link cuts during one sweep on three hosts, then a check that no result was lost or doubled.

The hosts are network namespaces with Mesa 22, Mesa 26 and SwiftShader. It needs root and `./check --install-only`.
"""

import argparse
import contextlib
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import psutil

from benchmarks.shared import FARM
from farm.store.database import Store
from farm.store.results import load_results
from farm.store.runs import find_run, job_counts, run_adapters
from tests.support import drivers
from tests.support.farms import Daemon, Head, Member, running, wait_for
from tests.support.namespaces import Host, network
from tests.support.unruly_cases import Script

OFFLINE_AFTER_S = 6


class Chaos:
    """Each fault returns whether it found something to hit."""

    def __init__(self, head: Head, members: dict[Host, Member], seed: int) -> None:
        self._head = head
        self._members = members
        self._random = random.Random(seed)

    def strike(self) -> str:
        weights: dict[Callable[[], bool], int] = {
            self.kill_worker: 6,
            self.kill_raylet: 2,
            self.kill_machine: 2,
            self.cut_link_briefly: 3,
            self.cut_link_until_offline: 2,
            self.kill_coordinator: 1,
            self.kill_whole_head: 1,
        }
        [fault] = self._random.choices(list(weights), list(weights.values()))
        wait_for(fault)
        return fault.__name__.replace("_", " ")

    def kill_worker(self) -> bool:
        return self._kill_one("ray::AdapterActor")

    def kill_raylet(self) -> bool:
        return self._kill_one("raylet/raylet")

    def kill_machine(self) -> bool:
        return _reboot(self._random.choice(list(self._members.values())))

    def cut_link_briefly(self) -> bool:
        return self._cut(self._random.uniform(0.5, OFFLINE_AFTER_S / 2))

    def cut_link_until_offline(self) -> bool:
        return self._cut(OFFLINE_AFTER_S + 2)

    def kill_coordinator(self) -> bool:
        self._head.process.kill()
        self._head.process.wait()
        self._head.start()
        return True

    def kill_whole_head(self) -> bool:
        return _reboot(self._head)

    def _kill_one(self, name: str) -> bool:
        victims = [process for member in self._members.values() for process in member.processes(name)]
        try:
            self._random.choice(victims).kill()
        except (IndexError, psutil.NoSuchProcess):
            return False
        return True

    def _cut(self, seconds: float) -> bool:
        host = self._random.choice(list(self._members))
        host.cut()
        time.sleep(seconds)
        host.heal()
        return True


def _reboot(daemon: Daemon) -> bool:
    daemon.kill()
    daemon.start(wait=isinstance(daemon, Head))
    return True


def _reached(store: Store, run: str, due: int) -> int | None:
    done, _ = job_counts(store, run)
    return done if done >= due else None


def stored(store: Store, run: str) -> Counter[str]:
    return Counter(result.model_dump_json() for result in load_results(store, run))


def sweep(folder: Path, stack: contextlib.ExitStack, faults: int, cases: int, seed: int) -> bool:
    hub, *hosts = stack.enter_context(network(4))
    flags = ("--no-adapters", "--offline-after", OFFLINE_AFTER_S)
    head = stack.enter_context(running(Head(folder / "head", *flags, prefix=hub.prefix, listen=hub.ip)))
    icds = {"mesa22": drivers.mesa22(), "mesa26": drivers.mesa26(), "swiftshader": drivers.swiftshader()}
    members = {
        host: stack.enter_context(
            running(Member(head, name, icd, env={"FARM_LOCK_DIR": str(folder / name)}, prefix=host.prefix))
        )
        for host, (name, icd) in zip(hosts, icds.items(), strict=True)
    }
    script = Script(folder, {f"case{n}": "" for n in range(cases)})
    submit = [*hub.prefix, *FARM, "submit", *script.arguments, "--detach", "--json"]
    environment = {**os.environ, **head.env, "FARM_HOME": str(folder / "laptop")}
    run = json.loads(subprocess.run(submit, env=environment, check=True, stdout=subprocess.PIPE).stdout)["run"]
    store = stack.enter_context(Store(head.home / "farm.sqlite"))

    chaos, struck, seen = Chaos(head, members, seed), Counter[str](), set[str]()
    started = time.monotonic()
    for number in range(1, faults + 1):
        # Faults are spread over the sweep, and each meets one that is moving.
        done, total = job_counts(store, run)
        due = min(total, max(done + 1, total * number * 3 // (4 * faults)))
        done = wait_for(partial(_reached, store, run, due), 600, lambda: head.log)
        if done == total:
            raise SystemExit(f"the sweep ended after {number - 1} faults; raise --cases")
        seen |= set(stored(store, run))
        fault = chaos.strike()
        struck[fault] += 1
        print(f"{number:3} at {done}/{total} results: {fault}", file=sys.stderr)
    wait_for(lambda: find_run(store, run).state not in ("queued", "running"), 3600, lambda: head.log)

    results = load_results(store, run)
    adapters = run_adapters(store, run)
    found = Counter((result.adapter.id, result.case) for result in results)
    wanted = {(adapter.id, f"case{n}") for adapter in adapters for n in range(cases)}
    lost = len(wanted - found.keys()) + len(seen - stored(store, run).keys())
    doubled = found.total() - len(found)
    print(f"adapters: {', '.join(adapter.id for adapter in adapters)}")
    print(f"faults: {struck.total()} ({', '.join(f'{n} {name}' for name, n in struck.most_common())})")
    print(f"run: {find_run(store, run).state} after {time.monotonic() - started:.0f} s")
    print(f"results: {len(results)} of {len(wanted)}, {dict(Counter(result.status for result in results))}")
    for reason, count in Counter(result.reason for result in results if result.reason).items():
        print(f"{count} × {reason}")
    print(f"lost or altered: {lost}\ndoubled: {doubled}")
    return not lost and not doubled and len({adapter.host for adapter in adapters}) == len(hosts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        passed = sweep(Path(folder), stack, options.faults, options.cases, options.seed)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
