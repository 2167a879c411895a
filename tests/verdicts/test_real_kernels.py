"""compare and ab on kernels that really are slower, or wrong."""

import pytest

from farm.client.running import run_locally
from farm.engine.preparing import prepare, prepare_ab
from farm.model.job import Settings
from farm.model.request import Request
from farm.store.results import load_results
from farm.verdicts.compare import compare_runs, compare_sides
from tests.support.command import farm_json
from tests.support.copy_kernels import write_copy
from tests.support.effort import thorough

SLOW = 60_000


@pytest.fixture
def folders(tmp_path):
    a, b = tmp_path / "a", tmp_path / "b"
    for name, before, after in [
        ("Slowed", {}, {"steps": SLOW}),
        ("Sped", {"steps": SLOW}, {}),
        ("Broken", {}, {"wrong": True}),
        ("Fixed", {"wrong": True}, {}),
    ]:
        write_copy(a, name, **before)
        write_copy(b, name, **after)
    return a, b


VERDICTS = {"Broken": "broken", "Slowed": "slower", "Fixed": "fixed", "Sped": "faster"}


def test_two_runs(store, folders):
    runs = [run_locally(store, prepare(Request(kernels=each))).run for each in folders]
    assert {each.op: each.verdict for each in compare_runs(store, *runs)} == VERDICTS


@thorough
def test_ab_stops_once_the_verdict_is_clear_and_can_be_judged_again(folders):
    document = farm_json("ab", *folders, "--budget", "100", expect=1)
    assert {each["op"]: each["verdict"] for each in document["comparisons"]} == VERDICTS
    assert farm_json("compare", document["run"], expect=1)["comparisons"] == document["comparisons"]
    rounds = [len(each["round_us"]) for each in farm_json("show", expect=1)["results"] if each["op"] == "Slowed"]
    assert rounds[0] == rounds[1] < 100


def test_ab_keeps_sampling_while_it_is_unclear(store, tmp_path):
    write_copy(tmp_path / "a", "Copy")
    request = Request(settings=Settings(min_effect=0.0001, budget_s=3))
    results = load_results(store, run_locally(store, prepare_ab(request, tmp_path / "a", tmp_path / "a")).run)
    [comparison] = compare_sides(results, min_effect=0.0001)
    assert len(results[0].round_us) == len(results[1].round_us) > 8
    assert comparison.ratio == pytest.approx(1, rel=0.5)
