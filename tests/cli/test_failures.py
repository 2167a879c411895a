import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.command import farm


@pytest.mark.parametrize(
    ("arguments", "message"), [(("show", "caf\udce9"), "is not UTF-8 text"), (("runs", "--limit", 0), "--limit")]
)
def test_arguments_that_the_store_cannot_hold(arguments, message):
    assert message in farm(*arguments, expect=2).stderr


def test_a_full_disk_is_not_a_finding():
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-u", "-m", "farm", "cases", "schema"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (3, "error: [Errno 28] No space left on device\n")
