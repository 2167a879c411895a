import json

import pytest

from farm.model.adapter import Adapter
from farm.model.job import Candidate, Job, Settings
from farm.model.result import Result
from farm.workers.reply import Malformed, check_reply, parse_reply

ADAPTER = Adapter(id="h/c/vulkan/d", card="h/c", host="h", vendor="v", device="d", driver="d", backend="Vulkan")
CANDIDATE = Candidate(source_hash="b" * 32, variant="fast", tunables={"N": 64})
JOB = Job(op="Op", case="case", case_hash="a" * 32, candidates=(CANDIDATE,))
TIMED = {"status": "ok", "cache": "cold", "timer": "timestamps", "median_us": 2.0, "round_us": [1.0, 2.0, 3.0]}
GOOD = Result.of(JOB, ADAPTER, **TIMED).model_dump(mode="json")


def accept(reply, job=JOB):
    check_reply(parse_reply(json.dumps(reply)), job, ADAPTER)


def test_a_good_reply_passes():
    accept({"results": [GOOD], "tensors": ["Op/case.1234.npz"]})


@pytest.mark.parametrize(
    "change",
    [
        {"median_us": 1.0},
        {"median_us": float("nan")},
        {"gbps": float("inf")},
        {"status": "wrong", "reason": "but fast"},
        {"case": "another"},
        {"case_hash": "c" * 32},
        {"source_hash": "c" * 32},
        {"variant": "slow"},
        {"tunables": {"N": 128}},
        {"tunables": {}},
        {"side": "a"},
        {"adapter": {**GOOD["adapter"], "driver": "newer"}},
    ],
    ids=str,
)
def test_a_result_that_is_invalid_or_about_something_else_is_rejected(change):
    with pytest.raises(Malformed):
        accept({"results": [{**GOOD, **change}]})


@pytest.mark.parametrize("results", [[], [GOOD, GOOD]])
def test_a_job_has_one_result(results):
    with pytest.raises(Malformed, match="result"):
        accept({"results": results})


def test_a_check_has_no_time():
    with pytest.raises(Malformed, match="has a time"):
        accept({"results": [GOOD]}, JOB.model_copy(update={"settings": Settings(check_only=True)}))


@pytest.mark.parametrize("name", ["../x.npz", "/x.npz", "a/../../x.npz", "..\\x.npz", "C:x.npz", "x.py", "a\0.npz"])
def test_tensor_files_stay_in_their_folder(name):
    with pytest.raises(Malformed, match="outside its folder"):
        accept({"results": [GOOD], "tensors": [name]})


@pytest.mark.parametrize("answer", [None, 7.9, "", "{", "[]"])
def test_an_answer_that_is_no_reply_is_rejected(answer):
    with pytest.raises(Malformed):
        parse_reply(answer)
