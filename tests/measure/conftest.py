import pytest

from farm.measure import pacer, stopwatch


@pytest.fixture(autouse=True)
def _no_wait_for_clocks(monkeypatch):
    """A software driver that poses as a card has no clocks to raise, and seldom repeats its best time."""
    monkeypatch.setattr(pacer, "_FIRST_WAKE_S", 0)
    monkeypatch.setattr(pacer, "_MAX_WAIT_S", 0)


@pytest.fixture
def small_eviction(monkeypatch):
    monkeypatch.setattr(stopwatch, "EVICTION_BYTES", 1 << 16)
