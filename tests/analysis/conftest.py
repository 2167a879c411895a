import pytest

from farm.store.database import Store


@pytest.fixture
def store():
    """The store that the test's `farm` commands use."""
    with Store() as opened:
        yield opened
