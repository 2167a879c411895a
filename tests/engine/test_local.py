"""`farm run`: the coordinator with a child process for its worker."""

import subprocess
import sys
from contextlib import ExitStack

from farm.workers.card_lock import hold_card
from tests.support import bench
from tests.support.command import farm, farm_json
from tests.support.farms import Daemon, running, wait_for
from tests.support.unruly_cases import Script


def test_it_retries_a_crash_and_checks_replies_as_a_farm_does(tmp_path):
    acts = {"flaky": "segfault_once", "fatal": "segfault", "forged": "forge", "stuck": "hang", "after": ""}
    script = Script(tmp_path, acts)
    results = farm_json("run", *script.arguments, "--timeout", 4, expect=1)["results"]
    assert [each["status"] for each in results] == ["ok", "crashed", "error", "timeout", "ok"]
    assert [len(script.workers(name)) for name in ("flaky", "fatal", "forged", "stuck")] == [2, 2, 1, 1]
    assert "signal 11" in results[1]["reason"] and "malformed" in results[2]["reason"]


def test_a_cancelled_run_gives_up_its_job(tmp_path, farm_home):
    script = Script(tmp_path, {"a": "note", "b": "gate", "c": "note"})
    with running(Daemon(farm_home, ["run", *script.arguments])) as command:
        wait_for(lambda: script.workers("b"), explain=lambda: command.log)
        farm("cancel", "latest")
        assert command.process.wait() == 3
    [run] = farm_json("runs")
    assert (run["state"], run["done"], run["total"]) == ("cancelled", 1, 3)


def test_a_wait_for_the_card_is_explained(farm_home):
    command = Daemon(farm_home, ["run", "--case", "rank3_end_past_dim", "--check-only"])
    with ExitStack() as card:
        card.enter_context(hold_card(bench.offer()))
        with running(command, wait=False):
            command.wait_for_log("waiting for the card of")
            card.close()
            assert command.process.wait() == 0


def test_it_needs_no_ray():
    start = "import sys; sys.modules.update(ray=None, fastapi=None); from farm.cli.app import main; main()"

    def without_ray(*arguments):
        command = [sys.executable, "-c", start, *arguments, "--case", "rank3_end_past_dim", "--check-only"]
        return subprocess.run(command, capture_output=True, text=True)

    assert "1 of 1 cases verified" in without_ray("run").stdout
    refused = without_ray("submit")
    assert refused.returncode == 3 and "Ray, which is not installed here; use `farm run`" in refused.stderr


def test_a_bad_folder_for_tensors_is_not_stored_as_a_failed_case(tmp_path):
    (tmp_path / "file").touch()
    done = farm("run", "--case", "rank3_end_past_dim", "--save-tensors", tmp_path / "file", expect=2)
    assert "cannot make this folder" in done.stderr
    assert farm_json("runs") == []
