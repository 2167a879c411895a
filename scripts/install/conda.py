"""Programs from conda-forge, each set in its own folder under .tools/. They need no root."""

import shutil
from pathlib import Path

from scripts.install.environment import find_uv
from scripts.install.steps import TOOLS, run, say

# For a machine with no conda client: the conda project's own library, from PyPI.
_RATTLER = """
import asyncio, os, sys, rattler

async def create(prefix, *packages):
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)
    # Its threads can crash an interpreter that is shutting down.
    os._exit(0)

asyncio.run(create(*sys.argv[1:]))
"""


def conda_prefix(name: str, *packages: str) -> Path:
    """The folder that holds these packages, installed now unless they are all there."""
    prefix = TOOLS / name
    if all(any(prefix.glob(f"conda-meta/{package.partition('=')[0]}-[0-9]*.json")) for package in packages):
        return prefix
    say(f"Installing from conda-forge into .tools/{name}: {' '.join(packages)}")
    if client := shutil.which("micromamba"):
        run(client, "create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge", *packages)
    else:
        python = ["run", "--quiet", "--isolated", "--no-project", "--with", "py-rattler>=0.28,<0.29", "python"]
        run(find_uv(), *python, "-c", _RATTLER, prefix, *packages)
    return prefix
