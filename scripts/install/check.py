"""The body of ./check."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from scripts.install.conda import conda_prefix
from scripts.install.driver import SYSTEM_DRIVER, conda_lavapipe
from scripts.install.environment import find_uv, sync_environment
from scripts.install.steps import ROOT, TOOLS, VENV, InstallError, run, say
from scripts.install.system import as_root, install_packages, missing_debian_packages

_DEBIAN_PACKAGES = [
    *SYSTEM_DRIVER["apt-get"],
    "libgl1-mesa-dri",
    # The browser opens reports, and brings SwiftShader.
    "chromium",
    "chromium-common",
    "firefox-esr",
    "fonts-dejavu-core",
    # Separate hosts on one machine, and a record of whom they contact.
    "iproute2",
    "nftables",
    "strace",
    "prometheus",
    "systemd",
    "tzdata",
]
# These often come from elsewhere, so they are looked for by command.
_DEBIAN_COMMANDS = {"git": "git", "node": "nodejs", "npm": "npm"}
_JAVASCRIPT = "scripts/javascript"
_GRAFANA = "tests/support/grafana_frontend"
_LINTERS = (
    ["ruff", "check"],
    ["ruff", "format", "--check"],
    ["mypy"],
    ["lint-imports"],
    ["npm", "test", "--prefix", _JAVASCRIPT],
)


def main(arguments: Sequence[str]) -> int:
    _install()
    if list(arguments) == ["--install-only"]:
        return 0
    thorough, arguments = "--thorough" in arguments, [each for each in arguments if each != "--thorough"]
    commands = [["pytest", *arguments]] if arguments else [*_LINTERS, ["pytest", "-n", "2", "--dist", "loadfile"]]
    path = os.pathsep.join(map(str, [VENV / "bin", TOOLS / "bin", os.environ["PATH"], find_uv().parent, "/usr/sbin"]))
    # The tests start thousands of processes, and each would compile the package again.
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"} | {"PATH": path}
    env |= {"FARM_TEST_THOROUGH": "1"} if thorough else {}
    failed = []
    for command in commands:
        say(" ".join(command))
        if subprocess.run(command, cwd=ROOT, env=env).returncode:
            failed.append(" ".join(command))
    if failed:
        say(f"Failed: {'; '.join(failed)}")
    return 1 if failed else 0


def _install() -> None:
    if not shutil.which("dpkg-query"):
        raise InstallError("error: the tests use Debian's drivers and servers; run ./check on Debian 12 or later")
    # Several of the steps use uv, so it comes first.
    find_uv()
    with ThreadPoolExecutor() as pool:
        system = pool.submit(_install_debian_packages)
        if not shutil.which("npm"):
            system.result()
        steps = [
            pool.submit(_install_python_and_dawn, system),
            pool.submit(_install_from_conda),
            *(pool.submit(_install_node_packages, folder) for folder in (_GRAFANA, _JAVASCRIPT)),
        ]
    for step in steps:
        step.result()


def _install_debian_packages() -> None:
    missing = missing_debian_packages(_DEBIAN_PACKAGES)
    missing += [package for command, package in _DEBIAN_COMMANDS.items() if not shutil.which(command)]
    if missing:
        install_packages("what the tests need", {"apt-get": missing})
    if "prometheus" in missing:
        # The tests start their own, so it should not come up at the next boot either.
        run(*as_root("disabling prometheus"), "systemctl", "--quiet", "disable", "prometheus.service")


def _install_python_and_dawn(system: Future[None]) -> None:
    sync_environment(development=True)
    system.result()
    run(VENV / "bin/farm", "runtimes", "install", "dawn", env={**os.environ, "FARM_DAWN": str(TOOLS / "dawn")})


def _install_from_conda() -> None:
    conda_lavapipe()
    conda_prefix("checkers", "docker-compose", "actionlint", "kustomize")
    run("bash", "scripts/install-deploy-checkers.sh")


def _install_node_packages(folder: str) -> None:
    run("npm", "install", "--loglevel=error", "--no-save", "--prefer-offline", "--prefix", folder)
