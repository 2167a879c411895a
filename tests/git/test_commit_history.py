"""The history by commit: which runs enter it, and in what order."""

import pytest

import farm as api
from farm.model.request import Request
from farm.verdicts.commit_history import find_commit_histories
from tests.support.command import farm, farm_json
from tests.support.copy_kernels import write_copy
from tests.support.repositories import append
from tests.support.results import at_commit, result, store_run


def test_only_kernels_that_are_exactly_a_commit_have_a_place(repo, take):
    def checkout(kernels="k", **fields):
        return take(Request(kernels=kernels, **fields)).submission.checkout

    write_copy(repo.root / "k", "Copy")
    (repo.root / "shared.wgsl").write_text("")
    (repo.root / "k/Copy/linked.wgsl").symlink_to("../../shared.wgsl")
    (repo.root / ".gitignore").write_text("generated.wgsl\n")
    first, _ = repo.commit(), repo.commit()
    (repo.root / "k/notes.txt").write_text("no kernel")
    clean = checkout()
    assert (clean.first_commit, clean.folder, clean.ops, clean.depth) == (first, "k", ["Copy"], 2)
    assert checkout("k/Copy") == clean and checkout(tuned=True) is None
    for name in ("k/Copy/copy.wgsl", "k/Copy/bench.json", "shared.wgsl"):
        append(repo.root / name, "\n")
        assert checkout() is None
        repo.git("restore", name)
    (repo.root / "k/Copy/generated.wgsl").write_text("")
    assert checkout() is None


def test_commits_are_in_their_own_order_with_their_steps(store):
    for depth in (6, 1, 5, 2, 4, 3):
        slow = depth >= 4
        results = [result(us=30 if slow else 10, kernel=f"slow={slow}"), result("machine", 30 if slow else 10)]
        store_run(store, f"run{depth}", results, **at_commit(depth))
    store_run(store, "wrong", [result(status="wrong")], **at_commit(7))
    store_run(store, "lucky", [result(us=30)], **at_commit(7))
    store_run(store, "dirty", [result(us=99)], **at_commit(8), dirty=True)
    store_run(store, "elsewhere", [result(us=99)], **at_commit(2, folder="other"))
    store_run(store, "built-in", [result(us=99)], **at_commit(9, ops=["Another"]))

    own, machine, elsewhere = find_commit_histories(store)
    assert [point.commit for point in own.points] == [f"commit{depth}" for depth in range(1, 8)]
    assert [(step.previous_commit, step.commit, step.verdict, step.ratio) for step in own.steps] == [
        ("commit3", "commit4", "slower", pytest.approx(3)),
        ("commit6", "commit7", "broken", None),
    ]
    assert [step.verdict for step in machine.steps] == ["unclear"]
    assert (elsewhere.kernels, len(elsewhere.points)) == ("other", 1)
    assert [len(each.points) for each in api.history(by_commit=True, cases="case", last=2)] == [2, 1]
    assert "commit3..commit4" in farm("history", "--by-commit").stdout

    store_run(store, "plain", [result()])
    [plain] = farm_json("history")["histories"]
    assert [set(point) for point in plain["points"]] == [{"run", "measured_at", "status", "median_us"}]
