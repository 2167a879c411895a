"""An operator's source files as one value that can be hashed, stored and sent."""

import json
import os
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from farm.model.base import content_hash
from farm.model.errors import InputError

LIBRARY = "_lib"
SUFFIXES = (".py", ".wgsl")

# Where an operator's definition is from: today's built-in or a copy of it, `Operator.like`, or anywhere else.
Origin = Literal["built-in", "borrowed", "own"]


@dataclass(frozen=True)
class Source:
    """Files by path: `<home>/op.py`, and what it uses of that folder and `_lib/`."""

    name: str
    files: Mapping[str, str]
    # The user's folder, for error messages; None for a built-in operator. It is no part of the hash.
    folder: str | None = None
    # The name of the folder with its op.py, if that is not its own name.
    other_home: str | None = None
    # It decides which shipped cases the operator runs, and is no part of the hash.
    origin: Origin = "own"

    @property
    def home(self) -> str:
        return self.other_home or self.name

    @cached_property
    def blob(self) -> bytes:
        home = {} if self.home == self.name else {"home": self.home}
        return json.dumps({"name": self.name, "files": self.files, **home}, sort_keys=True).encode()

    @cached_property
    def hash(self) -> str:
        return content_hash(self.blob)

    @cached_property
    def main_file(self) -> str:
        return self.shown(f"{self.home}/op.py")

    @classmethod
    def from_blob(cls, blob: bytes, folder: str | None = None) -> Self:
        try:
            content = json.loads(blob)
            return cls(content["name"], dict(content["files"]), folder, content.get("home"))
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"blob {content_hash(blob)} is not an operator folder") from error

    def find(self, shader: str) -> str | None:
        """The path of a file that the operator names."""
        return next(
            (path for path in (posixpath.normpath(f"{self.home}/{shader}"), shader) if path in self.files), None
        )

    def shown(self, path: str) -> str:
        """A file's path as its author knows it."""
        # The root of a git revision.
        if self.folder and self.folder.endswith(":."):
            return self.folder.removesuffix(".") + path
        return os.path.normpath(Path(self.folder or "kernels") / path)
