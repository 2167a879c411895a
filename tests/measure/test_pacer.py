"""The wait for a card's clocks, with scripted readings of the gauge."""

from farm.measure import pacer
from tests.support.bench import measurer


class ScriptedTimer:
    def __init__(self, *readings):
        self.readings = list(readings)

    def sample(self, rounds):
        return [[self.readings.pop(0)]]


def test_sampling_waits_until_the_card_is_as_quick_as_it_has_been(monkeypatch):
    monkeypatch.setattr(pacer, "_MAX_WAIT_S", 600)
    timer = ScriptedTimer(100, 100, 570, 300, 110, 101, 100)
    paced = pacer.Pacer(measurer().device, measurer().gpu, timer)
    with paced.running():
        paced.await_full_speed()
        paced.await_full_speed()
    assert timer.readings == [100]
