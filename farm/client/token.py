"""The secret that the API and Ray require. It travels in files and headers, never in arguments or logs."""

import contextlib
import hmac
import logging
import os
import re
import secrets
from pathlib import Path

from farm.model.errors import InputError
from farm.model.paths import home

log = logging.getLogger(__name__)

_TOKEN = re.compile(r"[A-Za-z0-9._~+/=-]{16,512}")
_READ_ONLY = re.compile(r"read-only-[0-9a-f]{64}")


def token_path(chosen: Path | None) -> Path:
    return (chosen or home() / "token").absolute()


def create_token(path: Path) -> None:
    """Write a new token that only its owner can read, unless the file is there already."""
    if path.exists():
        return
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with contextlib.suppress(FileExistsError), os.fdopen(os.open(path, flags, 0o600), "w") as file:
            print(secrets.token_hex(32), file=file)
    except OSError as error:
        raise InputError(f"{path}: cannot write the token: {error.strerror}") from error


def read_token(path: Path) -> str:
    try:
        token = path.read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError as error:
        hint = "copy the head's token file here and name it with --token-file"
        raise InputError(f"{path}: cannot read the token: {error.strerror}; {hint}") from error
    if not _TOKEN.fullmatch(token):
        raise InputError(f"{path}: a token is one line of 16 to 512 letters, digits or ._~+/=-")
    # Only a warning, because container platforms mount secrets with modes that the user cannot choose.
    if os.name == "posix" and path.stat().st_mode & 0o077 and not is_read_only(token):
        log.warning("%s can be read by other users, and whoever has it can run code on the farm: chmod 600 it", path)
    return token


def read_full_token(path: Path) -> str:
    token = read_token(path)
    if is_read_only(token):
        raise InputError(f"{path}: this token is read-only, and the command needs the head's full token")
    return token


def is_read_only(token: str) -> bool:
    return bool(_READ_ONLY.fullmatch(token))


def read_only_token(token: str) -> str:
    """It follows from the full token, so there is nothing more to store, and changing that one ends both."""
    return token if is_read_only(token) else f"read-only-{derived_secret(token, 'read-only')}"


def derived_secret(token: str, purpose: str) -> str:
    """Says nothing about the token, or about the secret for another purpose."""
    return hmac.new(token.encode(), f"farm {purpose}".encode(), "sha256").hexdigest()
