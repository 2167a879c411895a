"""The file that `farm export` writes and `farm import` reads: JSON, which may be gzipped."""

import gzip
import json
import zlib
from collections.abc import Iterable
from pathlib import Path

from pydantic import ValidationError

from farm.model.errors import InputError
from farm.store.database import Store
from farm.store.transfer import Archive, ImportOutcome, pack_runs, unpack_runs

# About 50,000 results with their samples. The file is held in memory, several times over.
MAX_BYTES = 512 << 20
_GZIP_MAGIC = b"\x1f\x8b"


def export_archive(store: Store, references: Iterable[str]) -> bytes:
    content = pack_runs(store, references).model_dump_json().encode() + b"\n"
    if len(content) > MAX_BYTES:
        raise InputError(f"the export would exceed {MAX_BYTES >> 20} MiB; export fewer runs to each file")
    return content


def import_archives(store: Store, paths: Iterable[Path]) -> list[tuple[str, ImportOutcome]]:
    """Every run of every file, or none."""
    archives = [_read(path) for path in paths]
    with store.transaction():
        return [outcome for archive in archives for outcome in unpack_runs(store, archive).items()]


def _read(path: Path) -> Archive:
    try:
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_MAGIC) else file
            content = stream.read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read: {error}") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: holds more than {MAX_BYTES >> 20} MiB; export fewer runs to each file")
    try:
        # PowerShell's `>` writes UTF-16.
        return Archive.model_validate_json(content.decode(json.detect_encoding(content)))
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: was not written by `farm export`") from error
    except ValidationError as error:
        raise InputError(f"{path}: {_explain(error)}") from error


def _explain(error: ValidationError) -> str:
    problems = error.errors()
    if version := next((problem for problem in problems if problem["loc"] == ("farm_export",)), None):
        if version["type"] == "missing":
            return "was not written by `farm export`"
        return f"has format {version['input']!r}, which this farm cannot read; upgrade it"
    if problems[0]["type"] == "json_invalid":
        return f"is cut short, or is not the JSON that `farm export` writes ({problems[0]['msg']})"
    place = ".".join(map(str, problems[0]["loc"]))
    others = f" (and {len(problems) - 1} more)" if len(problems) > 1 else ""
    return f"{place}{': ' if place else ''}{problems[0]['msg']}{others}"
