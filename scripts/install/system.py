"""The system's package manager."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence

from scripts.install.steps import InstallError, run, say, succeeds

# Debian starts a service as soon as it is installed, unless policy-rc.d says no.
_APT = """
policy=/usr/sbin/policy-rc.d
if [ ! -e $policy ]; then
    trap 'rm -f $policy' EXIT
    trap 'exit 130' INT TERM HUP
    printf '#!/bin/sh\\nexit 101\\n' > $policy && chmod +x $policy
fi
export DEBIAN_FRONTEND=noninteractive
apt-get update -qq
apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=300 "$@" > /dev/null
"""
_INSTALLERS = {
    "apt-get": ["sh", "-c", _APT, "apt-get"],
    "dnf": ["dnf", "install", "-y"],
    "pacman": ["pacman", "-S", "--needed", "--noconfirm"],
}


def install_packages(purpose: str, packages: Mapping[str, Sequence[str]]) -> None:
    """`packages` gives the names that each package manager knows them by."""
    manager = next((name for name in packages if shutil.which(name)), None)
    if manager is None:
        raise InstallError(f"error: installing {purpose} needs {' or '.join(packages)}")
    names = " ".join(packages[manager])
    prefix = as_root(f"installing {names}")
    say(f"Installing {purpose} with {manager}: {names}")
    run(*prefix, *_INSTALLERS[manager], *packages[manager])


def as_root(task: str) -> list[str]:
    """What goes before a command that needs root."""
    if os.geteuid() == 0:
        return []
    if shutil.which("sudo") and (sys.stdin.isatty() or succeeds("sudo", "--non-interactive", "true")):
        return ["sudo"]
    raise InstallError(f"error: {task} needs root or sudo")


def missing_debian_packages(names: Sequence[str]) -> list[str]:
    query = ["dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n", *names]
    known = subprocess.run(query, capture_output=True, text=True).stdout.splitlines()
    return [name for name in names if f"{name} installed" not in known]
