"""The body of ./bootstrap."""

import os
from collections.abc import Sequence

from scripts.install.driver import environment_with_driver
from scripts.install.environment import sync_environment
from scripts.install.steps import VENV


def main(arguments: Sequence[str]) -> None:
    sync_environment(development=False)
    python = str(VENV / "bin/python")
    # -P keeps a `farm` folder in the working directory from being imported in place of the package.
    os.execve(python, [python, "-P", "-m", "farm", *(arguments or ["--help"])], environment_with_driver())
