"""Input is read in pieces, to the same effect as reading it whole, and in little memory."""

import gzip
import json
import random
import tracemalloc
from pathlib import Path

import pytest
from pydantic import ValidationError

from benchmarks.malformed_input import HASH, malformed_submissions
from farm.model import parsing
from farm.model.errors import InputError
from farm.model.job import Submission
from farm.model.parsing import parse_json
from farm.reports.archive import read_archive
from farm.store.transfer import Archive

EXPORT = gzip.decompress((Path(__file__).parent / "released" / "format-1.json.gz").read_bytes())
JOB = {"op": "a", "case": 'b"\\],{é', "case_hash": HASH, "candidates": [{"source_hash": HASH, "tunables": {"n": 1}}]}
MALFORMED = malformed_submissions(1 << 20)
# Only the whole job shows this fault, so it takes as much memory as a valid one.
del MALFORMED["too many candidates"]


@pytest.mark.parametrize("piece", [1, 100, 3000, 32 << 10])
@pytest.mark.parametrize("indent", [None, 2])
def test_pieces_make_the_same_value(monkeypatch, piece, indent):
    monkeypatch.setattr(parsing, "PIECE_BYTES", max(piece, 40))
    content = json.dumps(json.loads(EXPORT), indent=indent).encode()
    assert parse_json(Archive, content).model_dump_json() == Archive.model_validate_json(content).model_dump_json()


def test_pieces_accept_just_what_pydantic_accepts(monkeypatch):
    monkeypatch.setattr(parsing, "PIECE_BYTES", 60)
    valid = json.dumps({"jobs": [JOB] * 2, "adapters": ["x"] * 30, "tags": dict.fromkeys("adgjmpsvy", "")}).encode()
    rng, accepted = random.Random(0), 0
    for _ in range(3000):
        at = rng.randrange(len(valid) + 1)
        content = (
            valid[:at]
            + rng.choice([b"", *(bytes([c]) for c in b'[]{},:"\\ 1\xff\x0c')])
            + valid[at + rng.randint(0, 2) :]
        )
        try:
            expected = Submission.model_validate_json(content)
        except ValidationError:
            with pytest.raises(InputError):
                parse_json(Submission, content)
        else:
            accepted += 1
            assert parse_json(Submission, content) == expected
    assert 100 < accepted < 2900


def test_the_place_is_counted_from_the_start_of_the_document():
    content = json.dumps({"jobs": [JOB] * 700 + [JOB | {"op": 1234}] + [JOB] * 700}, indent=1).encode()
    with pytest.raises(InputError, match=r"^jobs\.700\.op: Input should be a valid string$"):
        parse_json(Submission, content)
    with pytest.raises(InputError, match=rf"Invalid JSON: .* at byte {content.index(b'1234') + 1}$"):
        parse_json(Submission, content.replace(b"1234", b"?"))


def peak_bytes_to_refuse(read):
    tracemalloc.start()
    try:
        with pytest.raises(InputError) as refusal:
            read()
        assert len(str(refusal.value)) < 1000
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", MALFORMED)
def test_validation_stops_early(name):
    content = MALFORMED[name]()
    assert peak_bytes_to_refuse(lambda: parse_json(Submission, content)) < 9 * len(content)


def test_a_gzip_bomb_is_not_unpacked(tmp_path):
    size = (tmp_path / "bomb.gz").write_bytes(gzip.compress(b'{"farm_export":2,"runs":[' + b"{}," * 20_000_000))
    assert peak_bytes_to_refuse(lambda: read_archive(tmp_path / "bomb.gz")) < 9 * size


def first_result(document):
    results = (result for job in document["runs"][0]["adapters"][0]["jobs"] for result in job["results"])
    return next(result for result in results if result["median_us"])


@pytest.mark.parametrize(
    ("part", "field", "value"),
    [
        ("run", "created_at", "0001-01-01T00:00:00+23:59"),
        ("run", "created_at", "2150-01-01T00:00:00Z"),
        ("run", "finished_at", "9999-12-31T23:59:59-23:59"),
        ("run", "tags", {"a=b": ""}),
        ("run", "tags", {"a": "x" * 5000}),
        ("run", "tags", {str(number): "" for number in range(101)}),
        ("result", "measured_at", "9999-12-31T23:59:59Z"),
        ("result", "roof_us", 1e308),
        ("result", "selection_us", 5e-324),
        ("result", "gbps", 1e300),
        ("result", "traffic_bytes", 10**400),
    ],
    ids=lambda value: str(value)[:20],
)
def test_extreme_values_are_refused_at_import(tmp_path, part, field, value):
    document = json.loads(EXPORT)
    (document["runs"][0]["run"] if part == "run" else first_result(document))[field] = value
    (tmp_path / "run.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=rf"run\.json: runs\.0\..*{field}"):
        read_archive(tmp_path / "run.json")
