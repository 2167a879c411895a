"""What commands print at 80 columns and into a pipe, and that its names are taken back."""

import re

import pytest

from farm.engine.assignment import runtimes_to_start
from farm.model.filters import matches
from farm.model.names import short_names
from farm.verdicts.ranking import rank
from tests.support.command import farm, farm_json
from tests.support.results import adapter, result, store_run, total

NARROW = {"COLUMNS": "80"}
PIPED = {"COLUMNS": ""}
H100 = {"vendor": "NVIDIA", "device": "NVIDIA H100 80GB HBM3", "driver": "NVIDIA 580.178.04"}
NATIVE, DAWN = adapter(**H100), adapter(**H100, runtime="dawn", id="gpu0/dawn-vulkan/580")
CPU = adapter("cpu", "llvmpipe Mesa 22.3.6 (LLVM 15)", "Mesa", device="llvmpipe (LLVM 15, 256 bits)", software=True)
LONG = "reducemin-rank4-spatial-axes23-f32-2x64x256x256-pathology"
CASES = ["rank3_sequence_window", "slice-rows-aligned-f32-4096x4096", "nchw_1x64x128x128", "1m_f32", "odd", LONG]


def narrow(*arguments, **options):
    printed = farm(*arguments, env=NARROW, **options).stdout
    assert max(map(len, printed.splitlines())) <= 80, printed
    return printed


def test_six_comparisons_take_about_a_line_each(store):
    store_run(store, "base", [result(case, on=NATIVE) for case in CASES])
    store_run(store, "new", [result(case, 10 + n // 3 * 5, on=NATIVE, kernel="new") for n, case in enumerate(CASES)])
    printed = narrow("compare", "base", "new", expect=1)
    assert len(printed.splitlines()) <= 14 and all(f"Op {case}" in printed for case in CASES)
    assert "On NVIDIA H100 80GB HBM3:" in printed and "Every slower case: kernel changed." in printed
    assert "paired" not in printed
    piped = farm("compare", "base", "new", expect=1, env=PIPED).stdout
    assert re.search(rf"^slower +Op {LONG} +10.0 +15.0 +1.500 +1.4\d–1.5\d$", piped, re.MULTILINE)


def test_a_paired_ratio_says_so_and_one_that_is_not_says_that(store):
    paired = [result("one", us, side=side) for side, us in (("a", 10), ("b", 12))]
    apart = [result("other", side=side, tunables={"SIZE": size}) for side, size in (("a", 1), ("b", 2))]
    store_run(store, "ab", paired + apart, kind="ab")
    compared = farm_json("compare", "ab", expect=1)["comparisons"]
    assert {each["case"]: each["paired"] for each in compared} == {"one": True, "other": False}
    for printed in (narrow("compare", "ab", expect=1), farm("compare", "ab", "--markdown", expect=1).stdout):
        assert "The ratio is paired" in printed and printed.count("not paired") == 1
    shown = farm("show", env=PIPED).stdout
    assert re.search(r"A: 2 of 2 cases .* 2.00× the roof.* B: 2 of 2 cases .* 2.19× the roof", shown)


@pytest.fixture
def three(store):
    results = [result(case, us, on=on) for on, us in ((NATIVE, 10), (DAWN, 20)) for case in ("a", LONG, "b")]
    results += [result("a", 100, on=CPU, cache="hot"), result(LONG, 400, on=CPU, cache="hot")]
    store_run(store, "three", [*results, result("b", on=CPU, status="wrong")])


def test_adapters_share_a_table_whose_total_is_over_the_cases_that_all_timed(three):
    printed = narrow("show", expect=1)
    assert printed.count(LONG) == 1 and re.search(r"Op b +10.0 +20.0 +wrong", printed)
    assert re.search(r"total of 2 +20.0 +40.0 +500\ngeometric mean +10.0 +20.0 +200\n", printed)
    for words in (
        "over the 2 of 3 cases that every adapter timed",
        "mix cold time and hot time",
        "llvmpipe (software)",
    ):
        assert words in printed


def test_twenty_adapters_get_a_row_each_and_one_that_timed_nothing_leaves_the_total_alone(store):
    fleet = [adapter(f"gpu{n}", f"1.{n}") for n in range(20)]
    results = [result(case, 10 + n, on=on) for n, on in enumerate(fleet[:-1]) for case in CASES]
    store_run(store, "twenty", results + [result(case, on=fleet[-1], status="skipped") for case in CASES])
    printed = narrow("show")
    assert len(printed.splitlines()) < 30 and re.search(r"Acme GPU, 1.18 +168 +28.0 +6\n", printed)
    assert re.search(r"Acme GPU, 1.19 +- +- +0 +6\n", printed) and "with any time" in " ".join(printed.split())
    assert narrow("show", "--full").count("total of 6") == 4


def test_a_model_is_totalled_for_each_adapter_and_a_part_is_not_passed_off_as_the_whole(store):
    store_run(store, "net", [result(on=NATIVE), total(50, NATIVE), result(on=DAWN), total(30, DAWN, missing=1)])
    printed = narrow("show")
    assert re.search(r"HBM3 +50.0 µs cold", printed) and re.search(r"under dawn\s+PARTLY covered", printed)
    assert "total of" not in printed


def test_printed_adapters_and_cases_are_taken_back(three):
    printed = narrow("show", expect=1)
    native, dawn, cpu = re.findall(r"^(.+): \d of 3 cases", printed, re.MULTILINE)
    case = re.search(r"^Op \S+pathology", printed, re.MULTILINE)[0]
    for name, meant, code in ((native, NATIVE, 0), (dawn, DAWN, 0), (cpu, CPU, 0)):
        [shown] = farm_json("show", "--adapter", name, "--case", case, expect=code)["results"]
        assert (shown["adapter"]["id"], shown["case"]) == (meant.id, LONG)
    judged = farm_json("compare", "three", "--base", native, "--new", dawn, expect=1)["comparisons"]
    assert {each["ratio"] for each in judged} == {2}
    assert "Accepted 1 baseline " in farm("baseline", "accept", "three", "--adapter", native, "--case", case).stdout
    [history] = farm_json("history", "--adapter", dawn, "--case", case)["histories"]
    assert history["adapter"]["id"] == DAWN.id
    assert runtimes_to_start([dawn], []) == ["dawn"]


def test_a_dry_runs_cases_select_themselves():
    done = farm("run", "--op", "ReduceMin", "--dry-run", env=NARROW)
    assert done.stderr == ""
    case = re.search(r"^ReduceMin \S+degenerate-row", done.stdout, re.MULTILINE)[0]
    assert {f"{job['op']} {job['case']}" for job in farm_json("run", "--case", case, "--dry-run")["jobs"]} == {case}


def test_every_short_name_and_every_side_of_a_ranking_selects_its_adapters():
    fleet = [
        *(NATIVE, DAWN, CPU),
        adapter("gpu1", **H100),
        adapter("gpu2", **H100, host="lab, upstairs"),
        adapter("gpu3", **H100, backend="OpenGL"),
        adapter("gpu4", **{**H100, "driver": "NVIDIA 590.1 [beta]"}, build="aaaaaaaaaaaa"),
        adapter("gpu5", **{**H100, "driver": "NVIDIA 590.1 [beta]"}, build="bbbbbbbbbbbb"),
        adapter("guest-1/gpu", runtime="safari", backend="WebGPU", guest="Kim's phone, the old one"),
    ]
    by_id = {each.id: each for each in fleet}
    for size in range(1, len(fleet) + 1):
        for among in (fleet[:size], fleet[-size:]):
            assert all(matches(by_id[key], name) for key, name in short_names(among).items())
    assert [each for each in fleet if matches(each, short_names(fleet)[DAWN.id])] == [DAWN]
    for by in ("vendor", "driver", "backend", "runtime", "adapter"):
        for side in rank([result(on=each) for each in fleet], by).standings:
            assert all(matches(by_id[key], side.name) for key in side.adapters), side.name
