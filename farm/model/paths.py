"""Where the farm keeps its data, and where it finds the files it ships with."""

import os
from pathlib import Path

import platformdirs


def home() -> Path:
    """The data folder: FARM_HOME, or the platform's user data folder."""
    chosen = os.environ.get("FARM_HOME")
    return Path(chosen).expanduser().absolute() if chosen else platformdirs.user_data_path("farm", appauthor=False)


def store_path() -> Path:
    return home() / "farm.sqlite"


def shipped(name: str) -> Path:
    """A folder that a wheel carries inside the package and a checkout keeps at its top level."""
    package = Path(__file__).resolve().parent.parent
    packaged = package / "data" / name
    return packaged if packaged.is_dir() else package.parent / name
