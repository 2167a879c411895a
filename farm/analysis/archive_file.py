"""The file that `farm export` writes and `farm import` reads: JSON, gzipped if its name ends in .gz."""

import codecs
import gzip
import zlib
from pathlib import Path

from pydantic import ValidationError

from farm.analysis.output_file import write_whole
from farm.model.errors import InputError
from farm.store.transfer import Archive

# About 50,000 results with their samples. The file is held in memory, several times over.
MAX_BYTES = 512 << 20
_GZIP_MAGIC = b"\x1f\x8b"


def write_archive(archive: Archive, path: Path) -> None:
    content = archive.model_dump_json().encode()
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: would exceed {MAX_BYTES >> 20} MiB; export fewer runs to each file")
    write_whole(path, gzip.compress(content, mtime=0) if path.suffix == ".gz" else content)


def read_archive(path: Path) -> Archive:
    try:
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_MAGIC) else file
            content = stream.read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read: {error}") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: holds more than {MAX_BYTES >> 20} MiB; export fewer runs to each file")
    try:
        return Archive.model_validate_json(content.removeprefix(codecs.BOM_UTF8))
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
