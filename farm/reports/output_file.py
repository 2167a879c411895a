"""Writes a file whole or not at all."""

import gzip
import secrets
from pathlib import Path

from farm.model.errors import InputError


def write_whole(path: Path, content: bytes, *, gzipped: bool = False) -> None:
    """An earlier file of that name survives a full disk."""
    content = gzip.compress(content, mtime=0) if gzipped else content
    try:
        if path.exists() and not path.is_file():
            # A pipe or a device, such as /dev/stdout, must not be replaced.
            path.write_bytes(content)
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{secrets.token_hex(8)}.part")
        try:
            draft.write_bytes(content)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error
