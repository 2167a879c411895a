"""Writes out the dashboards and the deploy files, with the package for their images to be built from."""

import json
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

import farm
from farm.model.errors import InputError
from farm.model.paths import shipped

_DEPLOYED = ("grafana", "deploy")
_DATA = ("kernels", "cases", *_DEPLOYED)
_DOCKERIGNORE = """\
# BuildKit reads deploy/Dockerfile.dockerignore. A builder that reads this file instead is given nothing.
*
"""
_PYPROJECT = """\
# Lets deploy/Dockerfile install the copy of the package that lies beside this file.
[project]
name = "farm"
version = "{version}"
dependencies = {dependencies}
scripts = {{ farm = "farm.cli.app:main" }}

[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[tool.hatch.build]
ignore-vcs = true
packages = ["farm"]
"""


def write_deployment(folder: Path, overwrite: bool = False) -> None:
    """Nothing is written if a file that is there would change, unless `overwrite` allows it."""
    files = {folder / path: content for path, content in _files()}
    project = folder / "pyproject.toml"
    try:
        if project.exists() and project.read_bytes().partition(b"\n")[0] != files[project].partition(b"\n")[0]:
            raise InputError(f"{project} belongs to another project; choose another folder")
        changed = [path for path, content in files.items() if path.exists() and path.read_bytes() != content]
        if changed and not overwrite:
            others = f" and {len(changed) - 1} more" if len(changed) > 1 else ""
            raise InputError(f"{changed[0]}{others} would be overwritten; choose another folder, or give --force")
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    except OSError as error:
        raise InputError(f"{error.filename or folder}: cannot be written: {error.strerror}") from error


def _files() -> Iterator[tuple[Path, bytes]]:
    yield from _listed(Path(farm.__file__).parent, "farm")
    for name in _DATA:
        for path, content in _listed(shipped(name), name):
            yield "farm/data" / path, content
            if name in _DEPLOYED:
                yield path, content
    yield Path(".dockerignore"), _DOCKERIGNORE.encode()
    # A container can join this machine's head only with the very same Ray.
    needed = [each for each in metadata.requires("farm") or () if "extra ==" not in each]
    pinned = [f"ray=={found.version}" for found in metadata.distributions(name="ray")][:1]
    dependencies = json.dumps(sorted({*needed, *pinned}), indent=4)
    yield Path("pyproject.toml"), _PYPROJECT.format(version=farm.__version__, dependencies=dependencies).encode()


def _listed(source: Path, name: str) -> Iterator[tuple[Path, bytes]]:
    """The files of one top-level folder that ship. Any other file in it is its user's own, and may be a secret."""
    prefix = f"!{name}/"
    for line in (shipped("deploy") / "Dockerfile.dockerignore").read_text().splitlines():
        if line.startswith(prefix):
            for path in sorted(filter(Path.is_file, source.glob(line.removeprefix(prefix)))):
                yield name / path.relative_to(source), path.read_bytes()
