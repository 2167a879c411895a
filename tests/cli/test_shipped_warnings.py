import shutil

from farm.cases.audit import audit_files
from farm.model.paths import shipped
from tests.support.case_files import select


def test_only_a_users_own_copy_of_a_flawed_formula_warns_before_a_run(tmp_path):
    assert select(suite="all").warnings == select(shipped("cases") / "ReduceMin/bench.json").warnings == []
    shutil.copy(shipped("cases") / "ReduceMin/bench.json", tmp_path)
    [warning] = select(tmp_path / "bench.json").warnings
    assert "declares 67,107,844 bytes but must move 134,215,688" in warning


def test_a_strict_check_of_a_users_folder_can_pass():
    assert audit_files([], ["ReduceMin"], shipped("examples")).conclude(strict=True) == []
    [flaw] = audit_files([], ["ReduceMin"], None).flaws
    assert flaw.is_inherited
