import threading

from filelock import FileLock

from farm.workers.card_lock import hold_card
from tests.support.bench import offer


def test_a_waiter_gets_the_card_before_its_holder_gets_it_again(monkeypatch):
    order, waiting, holder_is_back = [], threading.Event(), threading.Event()
    acquire = FileLock._acquire

    def stalling(lock):
        """The waiter finds the card taken, and looks again only after the holder has asked for it anew."""
        if threading.current_thread() is waiter and waiting.is_set():
            holder_is_back.wait()
        acquire(lock)
        if threading.current_thread() is waiter and not lock.is_locked:
            waiting.set()
        elif threading.current_thread() is not waiter and order:
            holder_is_back.set()

    def measure(name):
        with hold_card(offer()):
            order.append(name)

    waiter = threading.Thread(target=measure, args=["waiter"], daemon=True)
    monkeypatch.setattr(FileLock, "_acquire", stalling)
    with hold_card(offer()):
        waiter.start()
        assert waiting.wait(60)
        order.append("holder")
    measure("holder again")
    waiter.join()
    assert order == ["holder", "waiter", "holder again"]
