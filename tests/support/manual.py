"""The manual's pages, and their blocks of code."""

import os
import subprocess
import sys
from pathlib import Path

from markdown_it import MarkdownIt

from tests.support.drivers import ROOT

REFERENCE = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WALKTHROUGHS = sorted((ROOT / "docs/walkthroughs").glob("*.md"))


def fences(page):
    """Each block's language and text."""
    return [(each.info.strip(), each.content) for each in MarkdownIt().parse(page.read_text()) if each.type == "fence"]


def blocks(page, language):
    return [text for each, text in fences(page) if each == language]


def environment(**more):
    return {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", **more}


def run_in(folder, *command, **env):
    """What it printed, on either stream."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, cwd=folder, env=environment(**env), text=True, **streams)
    assert done.returncode == 0 and "Traceback" not in done.stdout, f"{command}\n{done.stdout[-6000:]}"
    return done.stdout
