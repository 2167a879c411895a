import pytest

from farm.store.database import Store


@pytest.fixture
def store(farm_home):
    with Store() as opened:
        yield opened
