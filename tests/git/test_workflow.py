"""The shipped workflow's own shell steps, against a real head."""

import json
import os
import signal
import subprocess
import sys

import pytest
import yaml

from farm.cases.scaffold import create_operator
from farm.client.messages import HistoryQuery
from farm.model.filters import RunFilter
from tests.support.copy_kernels import write_copy
from tests.support.drivers import ROOT
from tests.support.effort import thorough
from tests.support.farms import wait_for

[JOB] = yaml.safe_load((ROOT / "deploy/ci/kernel-gate.yml").read_text())["jobs"].values()
STEPS = {step["name"]: step["run"] for step in JOB["steps"] if "run" in step}


class Runner:
    """Starts steps as GitHub does."""

    def __init__(self, temporary, head):
        self.summary, self._exports = temporary / "summary", temporary / "exports"
        self._exports.touch()
        (temporary / "farm").write_text(f'#!/bin/sh\nexec "{sys.executable}" -m farm "$@"\n')
        (temporary / "farm").chmod(0o755)
        self.env = os.environ | {
            "PATH": f"{temporary}{os.pathsep}{os.environ['PATH']}",
            "RUNNER_TEMP": str(temporary),
            "GITHUB_ENV": str(self._exports),
            "GITHUB_STEP_SUMMARY": str(self.summary),
            "FARM_ADDRESS": head.address,
            "TOKEN": head.token_file.read_text(),
            "PULL_REQUEST": temporary.name,
            "ACCEPT_CHECKS": "false",
        }

    def start(self, name):
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", STEPS[name]]
        return subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def run(self, name, expect=0, **env):
        self.env |= env
        with self.start(name) as step:
            said = step.communicate()[0]
        assert step.returncode == expect, said
        self.env |= dict(line.split("=", 1) for line in self._exports.read_text().splitlines())


@pytest.fixture
def runner(tmp_path, head):
    return Runner(tmp_path, head)


@thorough
def test_the_layout_of_farm_new_is_measured_and_a_lost_case_fails(repo, runner, remote):
    empty = repo.commit()
    cases = create_operator(repo.root / "LogSoftmax")[0] / "bench.json"
    cases.write_text(cases.read_text().replace("256, 1024", "4, 16"))
    base = repo.commit()
    runner.run("Find the kernels", BASE=empty)
    assert (runner.env["OLD_KERNELS"], runner.env["KERNELS"]) == ("", ".")
    runner.run("Measure the commit")
    histories = remote.history(HistoryQuery(ops=["LogSoftmax"], by_commit=True))
    assert [[point.commit for point in each.points] for each in histories] == [[base], [base]]

    document = json.loads(cases.read_text())
    cases.write_text(json.dumps({**document, "cases": document["cases"][:1]}))
    repo.commit()
    runner.run("Find the kernels", BASE=base)
    runner.run("Compare the kernels", expect=1)
    assert "B has lost 1 case(s): LogSoftmax odd_33x77_f16" in runner.summary.read_text()


def test_a_wrong_kernel_under_kernels_fails_and_its_commit_is_named(repo, runner):
    write_copy(repo.root / "kernels", "Copy")
    base = repo.commit()
    repo.git("switch", "--create", "proposal")
    write_copy(repo.root / "kernels", "Copy", wrong=True)
    guilty, _ = repo.commit(), repo.commit()
    repo.git("switch", "--detach", "main")
    repo.merge("proposal")
    runner.run("Find the kernels", BASE=base)
    runner.run("Compare the kernels", expect=1, ACCEPT_CHECKS="true")
    runner.run("Find the commit", expect=1)
    assert "1 broken" in runner.summary.read_text() and f"{guilty} is the first bad" in runner.summary.read_text()

    write_copy(repo.root, "Ungated")
    repo.commit()
    runner.run("Find the kernels", expect=1)


@pytest.mark.parametrize(
    ("name", "sent"), [("Compare the kernels", signal.SIGINT), ("Find the commit", signal.SIGTERM)]
)
def test_cancelling_the_job_cancels_its_run(repo, runner, remote, name, sent):
    write_copy(repo.root, "Copy")
    base = repo.commit()
    repo.commit()
    runner.run("Find the kernels", BASE=base)
    own = RunFilter(tag=[f"pr={runner.env['PULL_REQUEST']}"])
    (repo.root / "Copy.hold").touch()
    with runner.start(name) as step:
        try:
            wait_for(lambda: [run for run in remote.runs(own) if run.state == "running"])
            step.send_signal(sent)
            step.communicate()
        finally:
            (repo.root / "Copy.hold").unlink()
    assert (step.returncode, [run.state for run in remote.runs(own)]) == (130, ["cancelled"])
