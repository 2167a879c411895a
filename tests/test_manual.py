"""Runs the manual. A page's `sh` and `python` blocks run in order, in an empty folder with its own FARM_HOME."""

import re
import sys

import pytest
import typer.main

from farm.cli.app import app
from tests.support.drivers import ROOT
from tests.support.manual import REFERENCE, WALKTHROUGHS, blocks, run_in

PAGES = [*REFERENCE, *WALKTHROUGHS]
# Python blocks elsewhere are excerpts.
PYTHON_PAGES = {"python-api.md"}


def by_page(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture
def folder(tmp_path):
    """Empty but for the examples, which pages name as a checkout has them."""
    (tmp_path / "work").mkdir()
    (tmp_path / "work/examples").symlink_to(ROOT / "examples")
    return tmp_path / "work"


@by_page([page for page in REFERENCE if blocks(page, "sh")])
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


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@by_page(PAGES)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{file}#{anchor}"


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\((docs/[^)#]+)", (ROOT / "README.md").read_text()))
    assert {str(page.relative_to(ROOT)) for page in PAGES} - linked == {"README.md"}


def test_the_architecture_page_names_real_files_and_every_package():
    text = (ROOT / "docs/architecture.md").read_text()
    files = re.findall(r"`(\w+/[\w/]+\.py)`", text)
    assert [name for name in files if not any((root / name).exists() for root in (ROOT, ROOT / "farm"))] == []
    packages = {path.parent.name for path in ROOT.glob("farm/*/__init__.py")}
    assert set(re.findall(r"^\| `farm\.(\w+)`", text, re.MULTILINE)) == {*packages, "api"}
