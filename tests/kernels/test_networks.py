"""The benchmark that draws shapes as networks have them."""

import subprocess
import sys

import pytest

from benchmarks.networks.cases import drawn_cases, families
from benchmarks.networks.drawing import largest_bytes
from tests.support.case_files import select, write_cases
from tests.support.drivers import ROOT


@pytest.mark.parametrize("family", families())
def test_drawn_cases_are_valid_seeded_and_within_the_limit(family, tmp_path):
    for op in families()[family]:
        cases = drawn_cases(op, 1, 4, 16 << 20)
        assert cases[:2] == drawn_cases(op, 1, 2, 16 << 20) and cases != drawn_cases(op, 2, 4, 16 << 20)
        assert max(map(largest_bytes, cases)) <= 16 << 20
        write_cases(tmp_path / f"{op}.json", *cases, op=op)
    assert len(select(tmp_path).cases) == 4 * len(families()[family])


def test_the_command_reports_on_each_family_and_on_the_founding_operators():
    flags = ["--op", "Equal", "--op", "Relu", "--count", "1", "--max-mib", "0.05"]
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.networks", *flags], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    for text in (
        "elementwise, 2 cases: ",
        "founding operators, 1 cases: ",
        "Relu x=float",
        "2 of 2 cases are verified",
    ):
        assert text in done.stdout
