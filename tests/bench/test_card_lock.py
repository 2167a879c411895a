import threading

from farm.bench.card_lock import hold_card
from tests.support.bench import offer


def test_a_waiter_gets_the_card_before_its_holder_gets_it_again():
    waiter_done, inside, overlaps = threading.Event(), [], []

    def measure():
        with hold_card(offer()):
            inside.append(1)
            waiter_done.wait(0.02)
            overlaps.append(len(inside))
            inside.pop()

    def greedy():
        while not waiter_done.is_set():
            measure()

    thread = threading.Thread(target=greedy)
    thread.start()
    for _ in range(5):
        measure()
    waiter_done.set()
    thread.join()
    assert set(overlaps) == {1}
