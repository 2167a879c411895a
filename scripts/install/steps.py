"""Running installers. All that they print goes to stderr, because stdout belongs to `farm --json`."""

import shlex
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / ".tools"
VENV = ROOT / ".venv"


class InstallError(SystemExit):
    """Unless it is caught, it ends the script with its message."""


def say(message: str) -> None:
    print(f"==> {message}", file=sys.stderr, flush=True)


def run(*command: str | Path, env: Mapping[str, str] | None = None) -> None:
    words = [str(word) for word in command]
    try:
        failed = subprocess.run(words, cwd=ROOT, env=env, stdout=sys.stderr).returncode
    except OSError as error:
        raise InstallError(f"error: cannot run {words[0]}: {error.strerror}") from error
    if failed:
        raise InstallError(f"error: this command ended with status {failed}: {shlex.join(words)}")


def succeeds(*command: str | Path, env: Mapping[str, str] | None = None) -> bool:
    return subprocess.run(command, cwd=ROOT, env=env, capture_output=True).returncode == 0
