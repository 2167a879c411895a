"""The memory and time that it takes to refuse bad input, and to read large valid input.

python -m benchmarks.malformed_input [--mib N] [--only TEXT]

Each input is read in a process of its own. Memory is that process's peak growth, with the input itself, on Linux.
"""

import gzip
import json
import multiprocessing
import random
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import typer

from farm.model.base import Model, content_hash
from farm.model.errors import InputError
from farm.model.job import Candidate, Job, Submission
from farm.model.parsing import parse_json
from farm.reports.archive import read_archive
from farm.store.transfer import Archive

HASH = content_hash(b"{}")
_CANDIDATE = b'{"source_hash":"%b"}' % HASH.encode()
_JOB_START = b'{"op":"a","case":"b","case_hash":"%b","candidates":[' % HASH.encode()
_JOB = _JOB_START + _CANDIDATE + b"]}"


def malformed_submissions(size: int) -> dict[str, Callable[[], bytes]]:
    def many(item: bytes) -> bytes:
        return item * (size // len(item))

    def keys(value: bytes) -> bytes:
        return b"".join(b'"%x":%b,' % (number, value) for number in range(size // (8 + len(value))))

    tunables = b'{"jobs":[' + _JOB_START + _CANDIDATE[:-1] + b',"tunables":{%b}}]}]}'
    return {
        "numbers for jobs": lambda: b'{"jobs":[%b1]}' % many(b"1,"),
        "empty objects": lambda: b'{"jobs":[%b{}]}' % many(b"{},"),
        "empty candidates": lambda: b'{"jobs":[%b%b{}]}]}' % (_JOB_START, many(b"{},")),
        "nested lists": lambda: b'{"jobs":[%b[]]}' % many(b"[[[[]]]],"),
        "one deep list": lambda: b'{"jobs":%b' % many(b"["),
        "a list for a title": lambda: b'{"title":[%b[]]}' % many(b"[],"),
        "unknown keys": lambda: b'{%b"jobs":[]}' % keys(b"0"),
        "one key again and again": lambda: b'{%b"jobs":[]}' % many(b'"title":"",'),
        "too many tags": lambda: b'{"jobs":[%b],"tags":{%b"a":""}}' % (_JOB, keys(b'""')),
        "bad tunables": lambda: tunables % (keys(b"[]") + b'"a":1'),
        "the last tunable is bad": lambda: tunables % (keys(b"1") + b'"a":[]'),
        "a huge key": lambda: tunables % ('"😀'.encode() + many(b"k") + b'":[]'),
        "a huge hash": lambda: b'{"jobs":[{"case_hash":"%b"}]}' % ("😀".encode() + many(b"f")),
        "the last tiny job is bad": lambda: b'{"jobs":[%b{}]}' % many(_JOB + b","),
        "the last selector is bad": lambda: b'{"adapters":[%b1]}' % many(b'"",'),
        "selectors but no jobs": lambda: b'{"adapters":[%b""]}' % keys(b'""').replace(b":", b","),
        "cut short": lambda: b'{"jobs":[%b' % many(_JOB + b","),
        "too many candidates": lambda: b'{"jobs":[%b%b%b]}]}' % (_JOB_START, many(_CANDIDATE + b","), _CANDIDATE),
    }


def main(mib: int = 4, only: str = "") -> None:
    print(f"{'input':32} {'MiB':>7} {'memory':>7} {'times':>6} {'s':>6} {'s, whole':>9}  outcome")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "input"
        for name, kind, make in _inputs(mib << 20):
            if only in name:
                size = path.write_bytes(make())
                grown, seconds, outcome = _in_a_process(path, kind, whole=False)
                # For comparison: pydantic given the whole document, which only valid input makes safe.
                whole = f"{_in_a_process(path, kind, whole=True)[1]:.2f}" if outcome == "read" else ""
                figures = f"{size / 2**20:7.2f} {grown / 2**20:7.1f} {grown / size:6.1f} {seconds:6.2f} {whole:>9}"
                print(f"{name:32} {figures}  {outcome.removeprefix(f'{path}: ')[:70]}", flush=True)


def _inputs(size: int) -> Iterator[tuple[str, type[Model], Callable[[], bytes]]]:
    for name, make in malformed_submissions(size).items():
        yield name, Submission, make
    runs = b'{"farm_export":2,"blobs":{},"runs":[%b{}]}'
    yield "archive: empty runs", Archive, lambda: runs % (b"{}," * (size // 3))
    yield "archive: gzip bomb", Archive, lambda: gzip.compress(runs % (b"{}," * (32 * size)))
    yield "archive: the last result is bad", Archive, lambda: b"-".join(_archive(size // 4000).rsplit(b"cold", 1))
    yield "archive: a blob is missing", Archive, lambda: _archive(size // 4000, blobs={})
    yield "valid: 100,000 jobs", Submission, lambda: _submission(100_000, 1)
    yield "valid: 20 × 5,000 candidates", Submission, lambda: _submission(20, 5000)
    yield "valid: 50,000 results", Archive, lambda: _archive(50_000)


def _submission(jobs: int, candidates: int) -> bytes:
    tried = tuple(Candidate(source_hash=HASH, tunables={"THREADS": number}) for number in range(candidates))
    job = Job(kind="tune", op="Op", case="rows_256_cols_4096", case_hash=HASH, candidates=tried)
    return Submission(jobs=[job] * jobs).model_dump_json().encode()


def _archive(results: int, **changes: Any) -> bytes:
    """Each result has about 400 raw samples."""
    rng = random.Random(0)
    rounds = [[round(rng.uniform(10, 11), 3) for _ in range(17)] for _ in range(11)]
    medians = [sorted(each)[8] for each in rounds]
    adapter = dict.fromkeys(("id", "card", "host", "vendor", "device", "driver", "backend"), "made up")
    case = {"op": "a", "case": "b", "case_hash": HASH}
    result = case | {"source_hash": HASH, "adapter": adapter, "status": "ok", "cache": "cold", "timer": "wall"}
    times = {"median_us": sorted(medians)[5], "round_us": medians, "samples": {"rounds": rounds, "roof": rounds}}
    job = {"job": Job.model_validate_json(_JOB).model_dump(), "results": [result | times]}
    run = {
        "run": {"run": "r", "created_at": "2025-01-01T00:00:00Z"},
        "adapters": [{"adapter": adapter, "jobs": [job] * results}],
    }
    return json.dumps(
        {"farm_export": 2, "runs": [run], "blobs": {HASH: "{}"}} | changes, separators=(",", ":")
    ).encode()


def _in_a_process(path: Path, kind: type[Model], *, whole: bool) -> tuple[int, float, str]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_read, path, kind, whole).result()


def _read(path: Path, kind: type[Model], whole: bool) -> tuple[int, float, str]:
    # Validators are built once in a process's life, whatever the input.
    with suppress(InputError):
        parse_json(kind, b"{}")
    before, start, outcome = _status_bytes("VmRSS"), time.process_time(), "read"
    try:
        if whole:
            kind.model_validate_json(path.read_bytes())
        elif kind is Archive:
            read_archive(path)
        else:
            parse_json(kind, path.read_bytes())
    except InputError as error:
        outcome = str(error)
    return _status_bytes("VmHWM") - before, time.process_time() - start, outcome


def _status_bytes(field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) << 10


if __name__ == "__main__":
    typer.run(main)
