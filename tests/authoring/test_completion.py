"""The completion script, loaded into a real bash."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("farm sub", {"submit"}),
        ("farm cases ''", {"check", "schema", "from-model"}),
        ("farm run --kern", {"--kernels"}),
        ("farm run --suite s", {"smoke", "stress"}),
    ],
)
def test_bash_completes(line, expected, tmp_path):
    # `true` keeps bash alive as farm's parent, which is how the shell is recognised.
    script = f"""
        farm --show-completion > completion.sh; true
        source completion.sh
        COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _farm_completion farm
        printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert set(done.stdout.split()) == expected, done.stderr
