"""Runs the real `farm` command."""

import json
import os
import subprocess
import sys


def farm(*arguments, expect=0, env=None, cwd=None):
    done = subprocess.run(
        [sys.executable, "-m", "farm", *map(str, arguments)],
        env={**os.environ, "COLUMNS": "200", **(env or {})},
        cwd=cwd,
        capture_output=True,
        text=True,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == expect, f"exit code {done.returncode}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done


def farm_json(*arguments, **options):
    return json.loads(farm(*arguments, "--json", **options).stdout)
