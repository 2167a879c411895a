"""uv, and the locked Python environment in .venv."""

import os
import shutil
import sys
from pathlib import Path

from scripts.install.steps import TOOLS, VENV, run, say, succeeds
from scripts.install.system import install_packages

_UV = "uv>=0.13,<0.14"


def find_uv() -> Path:
    own = TOOLS / "uv/bin/uv"
    if own.exists():
        return own
    # An old uv has no `sync --check`.
    if (found := shutil.which("uv")) and succeeds(found, "sync", "--check", "--help"):
        return Path(found)
    say("Installing uv into .tools/uv")
    quiet = {**os.environ, "PIP_ROOT_USER_ACTION": "ignore", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    run(_python_with_pip(), "-m", "pip", "install", "--quiet", "--upgrade", "--target", TOOLS / "uv", _UV, env=quiet)
    return own


def sync_environment(*, development: bool) -> None:
    """Adds what is missing, and removes nothing, so that ./bootstrap leaves the test tools in place."""
    command = [str(find_uv()), "sync", "--frozen", "--inexact", *([] if development else ["--no-dev"])]
    # uv would otherwise fill whichever environment these name.
    env = {name: value for name, value in os.environ.items() if name not in ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT")}
    if not VENV.exists():
        command += ["--python", sys.executable]
    elif succeeds(*command, "--check", env=env):
        return
    say("Installing the Python packages of uv.lock into .venv")
    run(*command, env=env)


def _python_with_pip() -> str | Path:
    if succeeds(sys.executable, "-m", "pip", "--version"):
        return sys.executable
    if succeeds(sys.executable, "-m", "venv", TOOLS / "pip"):
        return TOOLS / "pip/bin/python"
    install_packages("pip", {"apt-get": ["python3-pip"], "dnf": ["python3-pip"], "pacman": ["python-pip"]})
    return sys.executable
