"""How commands find the head that serves their FARM_HOME, and how a second head is kept out."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import ValidationError

from farm.model.base import Model
from farm.model.errors import FarmError, InputError
from farm.model.paths import home


class LocalHead(Model):
    url: str
    token_file: Path
    # With TLS: the certificate that it shows, as PEM text.
    certificate: str | None = None


@contextmanager
def sole_head() -> Iterator[None]:
    """The lock, unlike the file beside it, goes with its process, however that ends."""
    lock = FileLock(home() / "head.lock")
    try:
        # Long enough to outlast a command that is only looking.
        lock.acquire(timeout=2)
    except Timeout:
        raise InputError(f"a head is serving {home()} already; stop it, or set another FARM_HOME") from None
    except OSError as error:
        raise FarmError(f"cannot use {home()}: {error.strerror}") from error
    try:
        yield
    finally:
        (home() / "head.json").unlink(missing_ok=True)
        lock.release()


def announce(head: LocalHead) -> None:
    try:
        (home() / "head.json").write_text(head.model_dump_json(exclude_none=True))
    except OSError as error:
        raise FarmError(f"cannot use {home()}: {error.strerror}") from error


def local_head() -> LocalHead | None:
    try:
        head = LocalHead.model_validate_json((home() / "head.json").read_bytes())
    except (OSError, ValidationError):
        return None
    try:
        # Other commands that are only looking let go at once.
        with FileLock(home() / "head.lock", timeout=0.05, poll_interval=0.01):
            return None
    except OSError:
        # Timeout is one, and so is a lock file that belongs to the head's user.
        return head
