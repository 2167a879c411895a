"""Whatever a user's text holds, it cannot pass for a line of the farm's own."""

import logging
import re

import pytest

from farm.cli.terminal import LogFormatter
from farm.model.printable import printable
from tests.support.command import farm
from tests.support.results import adapter, result, store_run

SLY = "x\nFAKE\rFAKE\x1b[2K\u2028FAKE\x85FAKE\u202e[red]y[/red]"
SPELT_OUT = r"x\nFAKE\rFAKE\x1b[2K\u2028FAKE\x85FAKE\u202e[red]y[/red]"


def assert_harmless(text):
    assert "[red]y[/red]" in text.replace("\\", "")
    assert not re.search("[\x1b\u202e]", text)
    assert not [line for line in text.splitlines() if line.lstrip().startswith("FAKE")]


def test_ordinary_text_in_any_script_is_left_alone():
    assert printable("名前 می‌خواهم 👩‍💻 a\\b") == "名前 می‌خواهم 👩‍💻 a\\b"
    assert printable(SLY) == SPELT_OUT


@pytest.mark.parametrize(
    "arguments",
    [
        ("runs",),
        ("show", "old"),
        ("show", "new"),
        ("compare", "old", "new", "--fail-on", "none"),
        ("compare", "old", "new", "--fail-on", "none", "--markdown"),
        ("compare", "new", "--by", "driver"),
        ("history",),
    ],
    ids=" ".join,
)
def test_stored_text(store, arguments):
    one, other = (adapter(card, SLY, device=SLY, host=SLY, id=card) for card in ("gpu0", "gpu1"))
    for run, adapters in (("old", [one]), ("new", [one, other])):
        timed = [result(SLY, on=each, variant=SLY, tunables={SLY: SLY}, warnings=[SLY]) for each in adapters]
        skipped = result("skipped", on=one, status="skipped", reason=SLY)
        store_run(store, run, [*timed, skipped], title=SLY, tags={"key": SLY}, user=SLY)
    done = farm(*arguments, env={"COLUMNS": ""})
    assert_harmless(done.stdout + done.stderr)


def test_notes_and_file_names(store, tmp_path):
    store_run(store, "run", [result()])
    farm("baseline", "accept", "run", "--note", SLY)
    assert SPELT_OUT in farm("baseline", "list").stdout
    (tmp_path / SLY).parent.mkdir()
    assert_harmless(farm("export", "--csv", "-o", tmp_path / SLY).stderr)
    assert_harmless(farm("import", tmp_path / f"{SLY}.absent", expect=2).stderr)


def test_a_heads_log():
    assert_harmless(LogFormatter().format(logging.makeLogRecord({"msg": "%s has joined", "args": (SLY,)})))
