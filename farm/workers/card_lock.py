"""One measurement at a time on each card, across every process of the machine."""

import os
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from farm.model.adapter import Offer
from farm.model.base import content_hash
from farm.model.errors import FarmError

_POLL_S = 0.01
# Two processes that share a card take turns job by job, and so short a wait is not worth a word.
NOTED_WAIT_S = 2


@contextmanager
def hold_card(offer: Offer, on_wait: Callable[[], None] | None = None) -> Iterator[None]:
    """Wait for the card, and call `on_wait` if that takes a while. The system frees it if its holder dies."""
    # Not TMPDIR, which differs between users and services that share the card.
    shared = Path(tempfile.gettempdir() if sys.platform == "win32" else "/tmp")
    folder = Path(os.environ.get("FARM_LOCK_DIR") or shared / "farm-locks")
    name = content_hash(offer.lock.encode())
    card, turn = (FileLock(folder / f"{name}.{part}", mode=0o666) for part in ("card", "turn"))
    notice = threading.Timer(NOTED_WAIT_S, on_wait) if on_wait else None
    try:
        if notice:
            notice.start()
        with suppress(FileExistsError):
            folder.mkdir(parents=True)
            # No sticky bit: Linux would then stop one user from opening another's lock file.
            folder.chmod(0o777)
        # A waiter holds the turn, so the process that just let go cannot take the card straight back.
        with turn.acquire(poll_interval=_POLL_S):
            card.acquire(poll_interval=_POLL_S)
    except OSError as error:
        raise FarmError(f"cannot lock the card in {folder}: {error.strerror}; set FARM_LOCK_DIR") from error
    finally:
        if notice:
            notice.cancel()
    try:
        yield
    finally:
        card.release()
