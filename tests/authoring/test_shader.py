from farm.model.paths import shipped
from tests.support.command import farm, farm_json

SOFTMAX = shipped("examples") / "Softmax"
MATMUL = shipped("examples") / "MatMul"


def test_the_plan_and_each_pass_are_printed():
    done = farm("shader", "--kernels", SOFTMAX, "--tunable", "WORKGROUP_SIZE=24")
    assert "// scratch parts: float32 [1536, 2]" in done.stdout
    assert "step 2 of 2: softmax_scale.wgsl, 1536 x 1 x 1 workgroups" in done.stdout
    assert done.stdout.count("@workgroup_size(24)") == 2
    assert "{{" not in done.stdout
    assert "first of 4 cases" in done.stderr


def test_one_step_is_a_module_by_itself():
    assert farm("shader", "--kernels", SOFTMAX, "--step", "2").stdout.count("@compute") == 1
    assert "the plan has 2" in farm("shader", "--kernels", SOFTMAX, "--step", "3", expect=2).stderr


def test_json_has_the_same():
    rendering = farm_json("shader", "--kernels", MATMUL, "--case", "projection*")
    assert (rendering["variant"], rendering["tunables"]["TILE"]) == ("tiled", 64)
    assert rendering["steps"][0]["wgsl"].startswith("enable f16;")


def test_a_choice_that_cannot_be_rendered_is_explained():
    assert "did you mean 'TILE'?" in farm("shader", "--kernels", MATMUL, "--tunable", "TIEL=8", expect=2).stderr
    assert "does not divide" in farm("shader", "--kernels", MATMUL, "--tunable", "BLOCK=3", expect=3).stderr
