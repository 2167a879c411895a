import os
import signal

import pytest

from farm.store.database import Store
from tests.support.drivers import ROOT, mesa22

# A shell starts background jobs with Ctrl-C ignored, and the commands that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The tests measure on a software driver, also on a machine that has a GPU, unless told otherwise.
if "FARM_TEST_ON_GPU" not in os.environ and "VK_DRIVER_FILES" not in os.environ and mesa22().exists():
    os.environ["VK_DRIVER_FILES"] = str(mesa22())
# Where ./check installs it.
os.environ.setdefault("FARM_DAWN", str(ROOT / ".tools/dawn"))


@pytest.fixture(autouse=True, scope="session")
def _private_session(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FARM_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("FARM_LOCK_DIR", str(tmp_path_factory.mktemp("locks")))
        patch.delenv("FARM_ADDRESS", raising=False)
        yield


@pytest.fixture(autouse=True)
def farm_home(tmp_path, monkeypatch):
    home = tmp_path / "farm-home"
    monkeypatch.setenv("FARM_HOME", str(home))
    return home


@pytest.fixture
def store():
    """The store that the test's `farm` commands use."""
    with Store() as opened:
        yield opened
