"""A new operator's folder."""

import re
from pathlib import Path
from string import Template

from farm.cases.locations import BENCH
from farm.cases.naming import find_operator
from farm.cases.wrapping import STARTER, wrapping_files
from farm.model.errors import InputError
from farm.ops.folders import family_files, find_sources


def create_operator(folder: Path, shader: Path | None = None, entry: str | None = None) -> tuple[Path, list[str]]:
    """The folder written and its files. A built-in operator's or family's name gives a copy of that family."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", folder.name):
        raise InputError(f"{folder}: an operator's name is a letter, then letters, digits or _, such as LogSoftmax")
    if entry and not shader:
        raise InputError("--entry names a function of the file that --shader gives")
    sources = find_sources()
    built_in = find_operator(folder.name, sources)
    if shader:
        name, files = wrapping_files(built_in or folder.name, shader, entry, bool(built_in))
        folder = folder.with_name(name)
    elif family := family_files(built_in or folder.name):
        folder = folder.with_name(built_in or folder.name)
        files = {name: text.encode() for name, text in family.items()}
    else:
        words = {"name": folder.name, "shader": f"{folder.name.lower()}.wgsl"}
        templates = {"op.py": "op.py.in", words["shader"]: "shader.wgsl.in", BENCH: "bench.json.in"}
        files = {
            name: Template((STARTER / template).read_text(encoding="utf-8")).substitute(words).encode()
            for name, template in templates.items()
        }
    try:
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder}: is there already; remove it or choose another name")
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror}") from error
    return folder, list(files)
