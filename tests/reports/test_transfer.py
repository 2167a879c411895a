import csv
import gzip
import io
import json

import pytest

from farm.client.running import run_locally
from farm.engine.preparing import prepare
from farm.model.errors import InputError
from farm.model.job import Settings
from farm.model.request import Request
from farm.reports.archive import export_archive, read_archives
from farm.store.database import Store
from farm.store.runs import find_run, job_counts, list_runs
from farm.store.transfer import unpack_runs
from tests.support.command import farm, farm_json
from tests.support.copy_kernels import write_copy
from tests.support.results import result, store_run


@pytest.fixture(scope="module")
def laptop(tmp_path_factory):
    """Another machine's store, with one real run."""
    home = tmp_path_factory.mktemp("laptop")
    write_copy(home / "kernels", "Right", threads=(32, 64), cases={"größe": {}})
    write_copy(home / "kernels", "Wrong", wrong=True)
    with Store(home / "farm.sqlite") as store:
        run_locally(store, prepare(Request(kernels=home / "kernels", settings=Settings(budget_s=0.01))))
        yield store


@pytest.fixture
def exported(laptop):
    return json.loads(export_archive(laptop, ["latest"]))


def take_in(store, tmp_path, content):
    (tmp_path / "run.json").write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return [outcome for _, outcome in unpack_runs(store, read_archives([tmp_path / "run.json"]))]


def jobs(document):
    return document["runs"][0]["adapters"][0]["jobs"]


def test_a_run_arrives_whole_and_only_once(laptop, store, tmp_path):
    there = {"FARM_HOME": str(laptop.path.parent)}
    farm("export", "latest", "-o", tmp_path / "run.json.gz", env=there)
    assert [each["outcome"] for each in farm_json("import", tmp_path / "run.json.gz")] == ["added"]
    assert "unchanged" in farm("import", tmp_path / "run.json.gz").stdout
    assert farm("export").stdout.encode() == gzip.decompress((tmp_path / "run.json.gz").read_bytes())
    for table in ("runs", "run_adapters", "jobs", "results", "samples", "blobs"):
        ours, theirs = (sorted(each.query(f"SELECT * FROM {table}")) for each in (store, laptop))
        assert ours == theirs != [], table


def test_a_later_export_completes_an_earlier_one(exported, store, tmp_path):
    early = json.loads(json.dumps(exported))
    early["runs"][0]["run"]["state"] = "running"
    jobs(early)[-1]["results"] = None
    take_in(store, tmp_path, early)
    run = find_run(store, "latest")
    assert (run.state, job_counts(store, run.run)) == ("incomplete", (2, 3))
    assert take_in(store, tmp_path, exported) + take_in(store, tmp_path, early) == ["completed", "unchanged"]
    assert json.loads(export_archive(store, ["latest"])) == exported


def test_a_run_with_other_results_is_refused(exported, store, tmp_path):
    take_in(store, tmp_path, json.dumps(exported).encode("utf-16"))
    jobs(exported)[0]["results"][0]["gbps"] = 1e6
    with pytest.raises(InputError, match="other jobs or results"):
        take_in(store, tmp_path, exported)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda document: jobs(document)[0]["results"][0].update(median_us=0.001), "results.0.*not the median"),
        (lambda document: jobs(document)[0]["results"][0].update(case="other"), "belongs to another job"),
        (lambda document: document["blobs"].update({min(document["blobs"]): "{}"}), "does not match its hash"),
        (lambda document: document["blobs"].clear(), "is missing"),
        (lambda document: document["runs"][0]["run"].update(run=".."), "cannot be a run's id"),
        (lambda document: document.update(farm_export=99), "format 99"),
        (lambda document: document.clear(), "not written by `farm export`"),
    ],
)
def test_a_damaged_file_is_refused_whole(exported, store, tmp_path, damage, message):
    damage(exported)
    with pytest.raises(InputError, match=rf"run\.json: .*{message}"):
        take_in(store, tmp_path, exported)
    assert list_runs(store) == []


@pytest.mark.parametrize("content", [b"", b'{"farm_export": 1, "ru', b"\x1f\x8b\x08", b"\x89PNG\xff", b"[" * 100_000])
def test_a_file_that_is_no_export(store, tmp_path, content):
    with pytest.raises(InputError, match=r"run\.json: "):
        take_in(store, tmp_path, content)


def test_csv_keeps_names_as_text(store):
    store_run(store, "run", [result('=1+1,"x"\ny', 12.5), result("bad", status="wrong")])
    rows = list(csv.DictReader(io.StringIO(farm("export", "run", "--csv").stdout)))
    assert [(row["case"], row["status"], row["median_us"], row["roof_share"]) for row in rows] == [
        ('\'=1+1,"x"\ny', "ok", "12.5", "0.4"),
        ("bad", "wrong", "", ""),
    ]
