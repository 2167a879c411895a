"""The Python API on a store of made-up runs."""

import pytest

import farm
from tests.support.farms import free_port
from tests.support.results import result, store_run


def test_a_comparison_with_an_unfinished_run_says_so(store):
    store_run(store, "whole", [result()])
    store_run(store, "cut", [result()], state="cancelled")
    with pytest.warns(UserWarning, match="run cut is cancelled") as caught:
        assert len(farm.compare("whole", "cut")) == 1
    assert caught[0].filename == __file__


def test_a_script_reads_its_own_runs_with_an_address_set_and_no_token(store, monkeypatch):
    monkeypatch.setenv("FARM_ADDRESS", f"127.0.0.1:{free_port()}")
    monkeypatch.delenv("FARM_TOKEN_FILE", raising=False)
    assert farm.load(store_run(store, "own", [result()])).run == "own"
    with pytest.raises(farm.InputError, match="cannot read the token"):
        farm.load("elsewhere")
