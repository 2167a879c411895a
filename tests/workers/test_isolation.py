"""An operator's Python runs only in child processes, which end with all that they started."""

import os

import psutil
import pytest

import farm as api
from tests.support.command import farm, farm_json
from tests.support.copy_kernels import write_copy
from tests.support.effort import when_thorough
from tests.support.farms import Daemon, running, wait_for

HANG = "__import__('ctypes').PyDLL(None).sleep(3600)"


def with_line(folder, line, before="op = Operator"):
    """Writes the operator Copy with this line, and gives the line's place."""
    write_copy(folder, "Copy")
    python = folder / "Copy/op.py"
    start, _, rest = python.read_text().partition(before)
    indent = start.rpartition("\n")[2]
    python.write_text(f"{start}{line}\n{indent}{before}{rest}")
    return f"{python}:{len(start.split(chr(10)))}"


def spawning(note):
    """A line that starts a process and an orphan, and notes their ids."""
    script = f"echo $$ >> {note}; (sleep 3600 & echo $! >> {note}); exec sleep 3600"
    return f"__import__('subprocess').Popen(['sh', '-c', {script!r}]); __import__('time').sleep(0.3)"


def all_ended(note):
    pids = list(map(int, note.read_text().split()))
    assert pids
    return not any(each.pid in pids and each.info["status"] != "zombie" for each in psutil.process_iter(["status"]))


@pytest.mark.parametrize(
    "command",
    [
        ["run"],
        ["submit"],
        *map(when_thorough, [["tune"], ["shader"], ["ops"], ["cases", "check"], ["schedule", "add", "s"]]),
    ],
)
def test_a_hang_on_import_ends_at_the_timeout(tmp_path, command):
    place = with_line(tmp_path, HANG)
    done = farm(*command, "--kernels", tmp_path, "--timeout", 2, expect=2)
    assert f"error: {place}: was still running after 2 s" in done.stderr


def test_a_hang_in_a_hook_names_its_line_and_ends_its_children(tmp_path):
    place = with_line(tmp_path / "b", f"{spawning(tmp_path / 'pids')}; {HANG}", before='return {"y": p["x"]}')
    write_copy(tmp_path / "a", "Copy")
    assert place in farm("ab", tmp_path / "a", tmp_path / "b", "--timeout", 2, expect=2).stderr
    wait_for(lambda: all_ended(tmp_path / "pids"), 20)


@pytest.mark.parametrize("line", ["__import__('ctypes').string_at(0)", "__import__('os')._exit(0)"])
def test_a_crash_is_an_error_that_names_the_file(tmp_path, line):
    with_line(tmp_path, line)
    with pytest.raises(api.InputError, match=r"Copy/op\.py(:\d+)?: crashed"):
        api.run(kernels=tmp_path)


@pytest.mark.parametrize("command", ["run", when_thorough("submit")])
def test_a_job_that_is_killed_takes_its_children_along(tmp_path, farm_home, command):
    # The second operator keeps the command going.
    write_copy(tmp_path, "Held")
    (tmp_path / "Held.hold").touch()
    with_line(tmp_path, f"{spawning(tmp_path / 'pids')}; {HANG}", before="groups = ")
    with running(Daemon(farm_home, [command, "--kernels", tmp_path, "--timeout", 5])) as daemon:
        wait_for((tmp_path / "pids").exists, explain=lambda: daemon.log)
        wait_for(lambda: all_ended(tmp_path / "pids"), 60)
        assert daemon.process.poll() is None


def test_a_killed_command_leaves_no_child(tmp_path, farm_home):
    with_line(tmp_path, f"{spawning(tmp_path / 'pids')}; __import__('time').sleep(3600)")
    with running(Daemon(farm_home, ["run", "--kernels", tmp_path])) as daemon:
        wait_for(lambda: (tmp_path / "pids").exists() and len((tmp_path / "pids").read_text().split()) == 2)
        daemon.process.kill()
        wait_for(lambda: all_ended(tmp_path / "pids"), 20)


def test_what_an_operator_prints_is_shown_and_it_never_runs_in_the_command(tmp_path):
    with_line(tmp_path, "import os; print('parent', os.getppid())")
    done = farm("ops", "--kernels", tmp_path, "--json")
    assert done.stderr.startswith("parent ") and done.stderr != f"parent {os.getpid()}\n"
    listed = {each["op"]: each for each in farm_json("ops", "--kernels", tmp_path)}
    assert (listed["Copy"]["inputs"], listed["Copy"]["attributes"]) == (["x"], {"needs_f16": False})
    assert listed["CumSum"]["variants"] and listed["CumSum"]["folder"] is None
