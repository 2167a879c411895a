"""Writes a file whole or not at all."""

import gzip
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from farm.model.errors import InputError


def write_whole(path: Path, content: bytes, *, gzipped: bool = False) -> None:
    with whole_file(path) as file:
        file.write(gzip.compress(content, mtime=0) if gzipped else content)


@contextmanager
def whole_file(path: Path) -> Iterator[IO[bytes]]:
    """An earlier file of that name survives a full disk, or any other failure."""
    try:
        if path.exists() and not path.is_file():
            # A pipe or a device, such as /dev/stdout, must not be replaced.
            with path.open("wb") as file:
                yield file
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{secrets.token_hex(8)}.part")
        try:
            with draft.open("wb") as file:
                yield file
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error
