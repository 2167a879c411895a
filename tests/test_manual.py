"""Runs the manual. A page's `sh` and `python` blocks run in order, in an empty folder with its own FARM_HOME."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main
from markdown_it import MarkdownIt

from farm.cli.app import app

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Python blocks elsewhere are excerpts.
PYTHON_PAGES = {"python-api.md"}


def blocks(page, *languages):
    tokens = MarkdownIt().parse(page.read_text())
    return [token.content for token in tokens if token.type == "fence" and token.info.strip() in languages]


def run_in(folder, *command):
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, f"{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    assert "Traceback" not in done.stderr


def by_page(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture
def folder(tmp_path):
    """Empty but for the examples, which pages name as a checkout has them."""
    (tmp_path / "work").mkdir()
    (tmp_path / "work/examples").symlink_to(ROOT / "examples")
    return tmp_path / "work"


@by_page([page for page in PAGES if blocks(page, "sh")])
def test_commands_succeed(page, folder):
    run_in(folder, "bash", "-euxo", "pipefail", "-c", "\n".join(blocks(page, "sh")))


@by_page([page for page in PAGES if page.name in PYTHON_PAGES])
def test_python_succeeds(page, folder):
    (folder / "page.py").write_text("\n".join(blocks(page, "python")))
    run_in(folder, sys.executable, "page.py")


def test_commands_that_cannot_run_here_still_exist():
    checked = 0
    for page in PAGES:
        text = "\n".join(blocks(page, "bash")).replace("\\\n", " ")
        for line in re.findall(r"^(?:\w+=\S+ )*(?:farm|\./bootstrap) ([^#|&;>\n]*)", text, re.MULTILINE):
            command, words = typer.main.get_command(app), line.split()
            while hasattr(command, "commands") and words and not words[0].startswith("-"):
                assert words[0] in command.commands, f"{page.name}: farm {line}"
                command = command.commands[words.pop(0)]
            flags = {"--help", *(flag for each in command.params for flag in (*each.opts, *each.secondary_opts))}
            assert {word.partition("=")[0] for word in words if word.startswith("--")} <= flags, f"{page.name}: {line}"
            checked += 1
    assert checked


@by_page(PAGES)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!\w+:|#)([^)#\s]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_architecture_page_names_real_files_and_every_package():
    text = (ROOT / "docs/architecture.md").read_text()
    files = re.findall(r"`(\w+/[\w/]+\.py)`", text)
    assert [name for name in files if not any((root / name).exists() for root in (ROOT, ROOT / "farm"))] == []
    packages = {path.parent.name for path in ROOT.glob("farm/*/__init__.py")}
    assert set(re.findall(r"^\| `farm\.(\w+)`", text, re.MULTILINE)) == {*packages, "api"}
