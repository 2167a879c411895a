import re
import shlex

import pytest
import typer.main

from farm.cli.app import app
from farm.cli.help import EXAMPLES, GROUPS

ROOT = typer.main.get_command(app)
TYPE_NAMES = r"\b(TEXT|INTEGER|FLOAT|PATH|BOOLEAN|RANGE|None|True|False|Path|Optional)\b|<\w|x[<>]=|[{}]|\.\.\.\]\.\.\."


def contexts(command=ROOT, name="farm", parent=None):
    context = typer.Context(command, info_name=name, parent=parent, terminal_width=80)
    yield context
    for word, child in getattr(command, "commands", {}).items():
        yield from contexts(child, word, context)


HELP = {
    context.command_path.split(maxsplit=1)[1] if context.parent else "": context.get_help() for context in contexts()
}


def test_every_command_is_in_one_group_with_a_whole_summary_and_an_example():
    assert sorted(name for names in GROUPS.values() for name in names) == sorted(ROOT.commands)
    assert all(f"\n{title}:\n" in HELP[""] for title in GROUPS)
    for name in ROOT.commands:
        assert re.search(rf"^  {name} +[A-Z].*[^.]\.$", HELP[""], re.MULTILINE), name
        assert f"Examples:\n  farm {name}" in HELP[name]
    assert EXAMPLES.keys() <= HELP.keys()


def test_no_help_names_a_type_or_passes_80_columns():
    for name, text in HELP.items():
        assert not re.search(TYPE_NAMES, text), name
        assert max(map(len, text.splitlines())) <= 80, name
    assert "Default: 600." in HELP["serve"] and "Usage: farm ab [OPTIONS] A [B] [CASES]..." in HELP["ab"]


@pytest.mark.parametrize("example", sorted({each for examples in EXAMPLES.values() for each in examples}))
def test_examples_parse(example):
    command, words = ROOT, shlex.split(example)[1:]
    while words and hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    assert command.make_context("farm", words).args == []
