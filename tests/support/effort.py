"""`./check --thorough` adds the slowest tests, and draws more random cases."""

import os

import pytest

THOROUGH = "FARM_TEST_THOROUGH" in os.environ
thorough = pytest.mark.skipif(not THOROUGH, reason="runs with ./check --thorough")


def when_thorough(*values):
    """One set of a test's parameters."""
    return pytest.param(*values, marks=thorough)
