"""The file that `farm export` writes and `farm import` reads: JSON, which may be gzipped."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterable
from pathlib import Path

from farm.model.errors import InputError
from farm.model.parsing import NotJson, parse_json
from farm.store.database import Store
from farm.store.transfer import ARCHIVE_FORMAT, Archive, pack_runs

# About 50,000 results with their samples. The file is held in memory, several times over.
MAX_BYTES = 512 << 20
# Exports shrink 5 to 150 times. Gzip can reach 1,000 on a file that is made to exhaust memory.
MAX_EXPANSION = 300
_GZIP_MAGIC = b"\x1f\x8b"


def export_archive(store: Store, references: Iterable[str]) -> bytes:
    content = pack_runs(store, references).model_dump_json().encode() + b"\n"
    if len(content) > MAX_BYTES:
        raise InputError(f"the export would exceed {MAX_BYTES >> 20} MiB; export fewer runs to each file")
    return content


def read_archives(paths: Iterable[Path]) -> Archive:
    """As one, so that every run of every file is imported, or none."""
    archives = [read_archive(path) for path in paths]
    blobs = {name: text for archive in archives for name, text in archive.blobs.items()}
    return archives[0].model_copy(update={"runs": [run for each in archives for run in each.runs], "blobs": blobs})


def read_archive(path: Path) -> Archive:
    try:
        return _parse(_content(path))
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read: {error}") from error
    except UnicodeError as error:
        raise InputError(f"{path}: was not written by `farm export`") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _content(path: Path) -> bytes:
    with path.open("rb") as file:
        content = file.read(min(path.stat().st_size or MAX_BYTES, MAX_BYTES) + 1)
    if len(content) <= MAX_BYTES and content.startswith(_GZIP_MAGIC):
        with gzip.GzipFile(fileobj=io.BytesIO(content)) as stream:
            # Seeking unpacks without keeping anything.
            size = stream.seek(min(MAX_BYTES, MAX_EXPANSION * len(content)) + 1)
            if size > MAX_EXPANSION * len(content):
                raise InputError(
                    f"unpacks to over {MAX_EXPANSION} times its size, which is unlike an export;"
                    " if you trust it, unpack it with gunzip first"
                )
            _refuse_if_large(size)
            stream.seek(0)
            content = stream.read(size)
    _refuse_if_large(len(content))
    # PowerShell's `>` writes UTF-16.
    encoding = json.detect_encoding(content)
    return content if encoding == "utf-8" else content.decode(encoding).encode()


def _refuse_if_large(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"holds more than {MAX_BYTES >> 20} MiB; export fewer runs to each file")


def _parse(content: bytes) -> Archive:
    try:
        return parse_json(Archive, content)
    except NotJson as error:
        raise InputError(f"is cut short, or is not the JSON that `farm export` writes ({error})") from error
    except InputError as error:
        # Whatever else is wrong with a file of another kind or format follows from that.
        version = re.search(rb'"farm_export"\s*:\s*([^\s,}]{1,20})', content)
        if not version:
            raise InputError("was not written by `farm export`") from error
        if version[1].isdigit() and int(version[1]) > ARCHIVE_FORMAT:
            raise InputError(f"has format {int(version[1])}, which this farm cannot read; upgrade it") from error
        raise
