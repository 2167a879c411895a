"""What a command says beside its verdicts, a script gets as warnings that name its own line."""

import pytest

import farm
from tests.support.results import result, store_run


def test_a_comparison_with_an_unfinished_run_says_so(store):
    store_run(store, "whole", [result()])
    store_run(store, "cut", [result()], state="cancelled")
    with pytest.warns(UserWarning, match="run cut is cancelled") as caught:
        assert len(farm.compare("whole", "cut")) == 1
    assert caught[0].filename == __file__
