import pytest

from farm.reports.markdown import comparisons_markdown
from farm.verdicts.compare import compare_results
from tests.support.command import farm, farm_json
from tests.support.copy_kernels import write_copy
from tests.support.effort import thorough
from tests.support.farms import running_head
from tests.support.results import adapter, result, store_run

AWKWARD = "a|b <img> [red]*x*[/red] @team\x1b[2J"


@pytest.fixture
def runs(store):
    store_run(store, "base", [result("steady"), result(AWKWARD)])
    newer = adapter(driver="2.0")
    store_run(store, "new", [result("steady", on=newer), result(AWKWARD, 20, on=newer, kernel="other")])


def test_json_and_exit_codes(runs):
    document = farm_json("compare", "base", "latest", expect=1)
    assert (document["base"], document["run"]) == ("base", "new")
    assert [
        (c["op"], c["case"], c["adapter"]["driver"], c["ratio"], c["verdict"]) for c in document["comparisons"]
    ] == [
        ("Op", AWKWARD, "2.0", 2, "slower"),
        ("Op", "steady", "2.0", 1, "same"),
    ]
    farm("compare", "base", "new", "--fail-on", "broken")
    farm("compare", "new", "base", "--fail-on", "slower,faster", expect=1)


def test_the_table_and_markdown_say_what_differed_and_keep_names_as_text(runs):
    table = farm("compare", "base", "new", "--fail-on", "none").stdout
    markdown = farm("compare", "base", "new", "--markdown", expect=1).stdout
    for text in (table, markdown):
        assert "driver: 1.0 → 2.0" in text and "kernel changed" in text and "1 slower, 1 same" in text
        assert "\x1b" not in text
    assert "[red]*x*[/red]" in table
    assert r"| slower | Op a\|b \<img\> \[red\]\*x\*\[/red\] \@team" in markdown


def test_markdown_fits_a_comment():
    base = [result(f"case_{n}") for n in range(3000)]
    markdown = comparisons_markdown(compare_results(base, base[:1500]))
    assert len(markdown) < 65_536 and "more." in markdown and "1500 missing, 1500 same" in markdown


def test_a_gate_on_slower_fails_on_broken_and_never_passes_on_nothing(store):
    store_run(store, "base", [result()])
    store_run(store, "wrong", [result(status="wrong")])
    store_run(store, "other", [result("other")])
    farm("compare", "base", "wrong", "--fail-on", "slower", expect=1)
    assert "nothing was compared" in farm("compare", "base", "other", expect=3).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["base", "nowhere"], "no run matches 'nowhere'"),
        (["base", "new", "--fail-on", "slow"], "'slow' is not one of"),
        (["base", "--by", "colour"], "'colour' is not one of"),
        (["base"], "has a baseline"),
    ],
)
def test_bad_usage(runs, arguments, message):
    assert message in farm("compare", *arguments, expect=2).stderr


def test_ranking_over_several_runs(runs):
    standings = farm_json("compare", "base", "new", "--by", "driver")["standings"]
    assert [(each["name"], each["relative_time"]) for each in standings] == [("1.0", 1), ("2.0", pytest.approx(2**0.5))]
    assert "1.41×" in farm("compare", "base", "new", "--by", "driver").stdout
    assert (
        "| 2.0 | 14.1 | 1.41× | 35% | 2 of 2 | 0 |"
        in farm("compare", "base", "new", "--by", "driver", "--markdown").stdout
    )


def test_accepting_a_regression_makes_it_the_baseline(runs):
    farm("baseline", "accept", "base")
    farm("compare", "new", expect=1)
    farm("baseline", "accept", "new", "--case", "a*", "--note", "worth it")
    farm("compare", "new")
    assert [each["note"] for each in farm_json("baseline", "list", "--all")] == ["", "", "worth it"]
    assert "worth it" in farm("baseline", "list").stdout


@thorough
def test_runs_are_read_from_a_head(tmp_path):
    write_copy(tmp_path / "kernels", "Copy")
    with running_head(tmp_path / "head") as head:
        run = farm_json("submit", "--kernels", tmp_path / "kernels", "--budget", "0.01", env=head.env)["run"]
        assert [each["verdict"] for each in farm_json("compare", run, "latest", env=head.env)["comparisons"]] == [
            "same"
        ]
        assert farm("export", "--csv", env=head.env).stdout.count(run) == 1
        farm("repro", "-o", tmp_path / "bug", env=head.env)
    assert (tmp_path / "bug/run.py").exists()
