"""A new operator's folder, which passes as it is."""

import re
from pathlib import Path
from string import Template

from farm.cases.locations import BENCH
from farm.cases.naming import find_operator
from farm.model.errors import InputError
from farm.ops.source import find_sources

_STARTER = Path(__file__).parent / "starter"


def create_operator(folder: Path) -> tuple[Path, list[str]]:
    """The folder written and its files. A built-in operator's name gives a copy of it, to be run on its own cases."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", folder.name):
        raise InputError(f"{folder}: an operator's name is a letter, then letters, digits or _, such as Softmax")
    sources = find_sources()
    if built_in := find_operator(folder.name, sources):
        folder, own = folder.with_name(built_in), f"{built_in}/"
        files = {path.removeprefix(own): text for path, text in sources[built_in].files.items() if path.startswith(own)}
    else:
        words = {"name": folder.name, "shader": f"{folder.name.lower()}.wgsl"}
        templates = {"op.py": "op.py.in", words["shader"]: "shader.wgsl.in", BENCH: "bench.json.in"}
        files = {
            name: Template((_STARTER / template).read_text(encoding="utf-8")).substitute(words)
            for name, template in templates.items()
        }
    try:
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder}: is there already; remove it or choose another name")
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror}") from error
    return folder, list(files)
