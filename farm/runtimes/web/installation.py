"""Where the programs behind the web runtimes are, and what to do when one is missing."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from farm.model.defaults import RUNTIMES
from farm.model.errors import FarmError, InputError
from farm.model.paths import home

# Of npm's `webgpu`, which is Dawn's own build for Node.
DAWN_VERSION = "0.6.2"
SCRIPTS = Path(__file__).parent / "js"

_OLDEST_NODE = 20
_GET_NODE = f"install Node {_OLDEST_NODE} or later, with npm (Debian 13: `apt install nodejs npm`; or see nodejs.org)"
_PACKAGE = "node_modules/webgpu"
_VERSION_S = 60
# The Debian package, and the commands in their order of preference.
_BROWSERS = {
    "chromium": (
        "chromium",
        [
            "chromium",
            "chromium-browser",
            "google-chrome",
            "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
        ],
    ),
    "firefox": ("firefox-esr", ["firefox", "firefox-esr", "/Applications/Firefox.app/Contents/MacOS/firefox"]),
}


class Missing(FarmError):
    def __init__(self, what: str, remedy: str) -> None:
        super().__init__(what, remedy)
        self.what, self.remedy = what, remedy

    def __str__(self) -> str:
        return f"{self.what}; {self.remedy}"


def installed_version(runtime: str) -> str:
    """Raises Missing."""
    if runtime in _BROWSERS:
        return program_version(find_browser(runtime))
    if runtime == "dawn":
        find_dawn()
        return DAWN_VERSION
    from importlib.metadata import version

    return version(runtime)


def startable(names: Sequence[str]) -> list[str]:
    """The runtimes that these --runtime flags ask this machine to start."""
    for name in names:
        if name not in RUNTIMES:
            raise InputError(f"--runtime: {name!r} is not one of {', '.join(RUNTIMES)}, which a machine can start")
    return list(dict.fromkeys(names or RUNTIMES[:1]))


def require_runtimes(names: Sequence[str]) -> list[str]:
    """As `startable`, but raises Missing for one that is not installed."""
    runtimes = startable(names)
    for name in runtimes:
        if name == "dawn":
            find_dawn()
        elif name in _BROWSERS:
            find_browser(name)
    return runtimes


def dawn_folder() -> Path:
    """An npm prefix. FARM_DAWN lets several homes share one."""
    return Path(os.environ.get("FARM_DAWN") or home() / "runtimes" / f"dawn-{DAWN_VERSION}").expanduser().absolute()


def find_dawn() -> tuple[str, Path]:
    """Node, and Dawn's module."""
    node, found = _find_node(), _dawn_version(dawn_folder())
    if found != DAWN_VERSION:
        other = f"{dawn_folder()} holds Dawn {found}, not {DAWN_VERSION}"
        raise Missing(other if found else "Dawn is not installed", "`farm runtimes install dawn` fetches it")
    return node, dawn_folder() / _PACKAGE / "index.js"


def install_dawn() -> bool:
    """False if it was there already."""
    _find_node()
    folder = dawn_folder()
    if _dawn_version(folder) == DAWN_VERSION:
        return False
    if not (npm := shutil.which("npm")):
        raise Missing("there is no `npm` on PATH to fetch Dawn with", _GET_NODE)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix="partial-", dir=folder) as partial:
            _fetch_dawn(npm, Path(partial))
            # Another command may have been quicker.
            if _dawn_version(folder) != DAWN_VERSION:
                (folder / _PACKAGE).parent.mkdir(exist_ok=True)
                with suppress(FileNotFoundError):
                    (folder / _PACKAGE).rename(Path(partial, "replaced"))
                Path(partial, _PACKAGE).rename(folder / _PACKAGE)
    finally:
        with suppress(OSError):
            folder.rmdir()
    return True


def find_browser(runtime: str) -> str:
    (package, commands), variable = _BROWSERS[runtime], f"FARM_{runtime.upper()}"
    if sys.platform == "win32":
        raise Missing("the farm cannot start a browser on Windows", "let one join with `farm invite`")
    named = os.environ.get(variable)
    if found := next(filter(None, map(shutil.which, [named] if named else commands)), None):
        return str(Path(found).absolute())
    if named:
        raise Missing(f"{variable} names {named}, which is not a program", "correct or unset it")
    remedy = f"install it (Debian: `apt install {package}`), or name its program in {variable}"
    raise Missing(f"{runtime.title()} is not on PATH", remedy)


def program_version(program: str) -> str:
    try:
        done = subprocess.run([program, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=_VERSION_S)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Missing(f"{program} does not run ({error})", "install it again") from None
    if not (version := re.search(rb"\d+(\.\d+)+\w*", done.stdout)):
        said = " ".join(done.stderr.decode(errors="replace").split())[-300:] or f"exit code {done.returncode}"
        raise Missing(f"`{program} --version` gives no version ({said})", "install it again")
    return version[0].decode()


def _find_node() -> str:
    if not (node := shutil.which("node")):
        raise Missing("Dawn needs Node, which is not on PATH", _GET_NODE)
    if int((version := program_version(node)).partition(".")[0]) < _OLDEST_NODE:
        raise Missing(f"{node} is Node {version}, which is too old for Dawn", _GET_NODE)
    return node


def _dawn_version(prefix: Path) -> str | None:
    package = prefix / _PACKAGE
    with suppress(OSError, ValueError, LookupError, TypeError):
        if (package / "index.js").is_file() and any(package.glob("dist/*/dawn.node")):
            return str(json.loads((package / "package.json").read_bytes())["version"])
    return None


def _fetch_dawn(npm: str, prefix: Path) -> None:
    wanted = f"webgpu@{DAWN_VERSION}"
    # Nested, the package holds its own dependencies, so one renaming installs it.
    options = ["--ignore-scripts", "--install-strategy=nested", "--no-audit", "--no-fund", "--no-update-notifier"]
    # Without a network, npm would otherwise keep trying for over a minute.
    options += ["--fetch-retries=1", "--fetch-retry-mintimeout=1000", "--loglevel=error"]
    command = [npm, "install", "--prefix", str(prefix), *options, wanted]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if done.returncode:
        lines = [re.sub(r"^npm (error|ERR!)", "", line).strip() for line in done.stderr.splitlines()]
        cause = "; ".join([line for line in lines if line and not line.startswith(("syscall", "errno"))][:2])
        raise FarmError(
            f"npm could not fetch {wanted} ({cause or f'exit code {done.returncode}'}), so nothing was installed;"
            " check the network and `npm config get registry`"
        )
    if (found := _dawn_version(prefix)) != DAWN_VERSION:
        raise FarmError(f"npm gave {found or 'no whole package'} in place of {wanted}, so nothing was installed")
