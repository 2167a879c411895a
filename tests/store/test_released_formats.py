"""What a released farm stored must open, whole, in every later one. The files in released/ never change."""

import gzip
import json
from pathlib import Path

import pytest

from farm.store.database import FORMAT_VERSION, Store
from tests.support.command import farm, farm_json

RELEASED = Path(__file__).parent / "released"
every_format = pytest.mark.parametrize("name", [f"format-{n}" for n in range(1, FORMAT_VERSION + 1)])


def contains(now, then):
    """Later releases may add fields."""
    if isinstance(then, dict):
        return all(key in now and contains(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(contains, now, then))
    return now == then


def assert_shows_as_it_did(name):
    assert contains(farm_json("show", "--samples"), json.loads((RELEASED / f"{name}.shown.json").read_text()))


def schema(path):
    with Store(path) as store:
        return store.query("SELECT name, sql FROM sqlite_master ORDER BY name")


@every_format
def test_a_released_store_opens(name, farm_home, tmp_path):
    farm_home.mkdir()
    (farm_home / "farm.sqlite").write_bytes(gzip.decompress((RELEASED / f"{name}.sqlite.gz").read_bytes()))
    assert_shows_as_it_did(name)
    assert "rank3_end_past_dim" in farm("baseline", "list").stdout
    assert "Europe/Paris" in farm("schedule", "list", "--json").stdout
    assert schema(farm_home / "farm.sqlite") == schema(tmp_path / "fresh.sqlite")


@every_format
def test_a_released_archive_imports(name):
    farm("import", RELEASED / f"{name}.json.gz")
    assert_shows_as_it_did(name)
