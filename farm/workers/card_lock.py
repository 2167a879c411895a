"""One measurement at a time on each card, across every process of the machine."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from farm.model.adapter import Offer
from farm.model.base import content_hash
from farm.model.errors import FarmError

_POLL_S = 0.01


@contextmanager
def hold_card(offer: Offer) -> Iterator[None]:
    """Wait for the card. The system frees it if its holder dies."""
    # Not TMPDIR, which differs between users and services that share the card.
    shared = Path(tempfile.gettempdir() if sys.platform == "win32" else "/tmp")
    folder = Path(os.environ.get("FARM_LOCK_DIR") or shared / "farm-locks")
    name = content_hash(offer.lock.encode())
    card, turn = (FileLock(folder / f"{name}.{part}", mode=0o666) for part in ("card", "turn"))
    try:
        with suppress(FileExistsError):
            folder.mkdir(parents=True)
            # No sticky bit: Linux would then stop one user from opening another's lock file.
            folder.chmod(0o777)
        # A waiter holds the turn, so the process that just let go cannot take the card straight back.
        with turn.acquire(poll_interval=_POLL_S):
            card.acquire(poll_interval=_POLL_S)
    except OSError as error:
        raise FarmError(f"cannot lock the card in {folder}: {error.strerror}; set FARM_LOCK_DIR") from error
    try:
        yield
    finally:
        card.release()
