from farm.engine.local import run_locally
from farm.engine.preparing import prepare
from farm.engine.stored_runs import cancel_stored
from farm.model.job import Settings
from farm.model.request import Request
from farm.store.database import Store
from farm.store.runs import job_counts
from tests.support.command import farm, farm_json
from tests.support.copy_kernels import write_copy


def test_a_cancelled_run_stops_after_its_job(tmp_path):
    write_copy(tmp_path, "Copy", threads=(16, 32, 64))
    prepared = prepare(Request(kernels=tmp_path, settings=Settings(check_only=True)))
    with Store() as store, Store() as other:
        run = run_locally(store, prepared, lambda *_: cancel_stored(other, "latest"))
        assert (run.state, job_counts(store, run.run)) == ("cancelled", (1, 3))


def test_a_bad_folder_for_tensors_is_not_stored_as_a_failed_case(tmp_path):
    (tmp_path / "file").touch()
    done = farm("run", "--case", "rank3_end_past_dim", "--save-tensors", tmp_path / "file", expect=2)
    assert "cannot make this folder" in done.stderr
    assert farm_json("runs") == []
