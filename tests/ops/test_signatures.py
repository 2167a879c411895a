"""Optional, variadic and narrow tensors, a tolerance for each output, and where a hook's mistakes are blamed."""

import pytest

from tests.support.folders import case_of, run_case, write_folder

ROW = ("float32", [37])
AFFINE = """op = Operator("NAME", inputs=["x", "scale", "biasMARK"], outputs=["y", "meanMARK"])
op.shapes(lambda p: {"y": p["x"], "mean": Tensor("float32", (1,))})
op.reference(lambda p, i: {"y": i["x"].astype(float) * i["scale"] + i.get("bias", 0), "mean": i["x"][:1] / 3})
op.tolerance(lambda p, i: {"y": Tolerance(absolute=np.full(37, 1e-6)), "mean": Tolerance(0.1)})
@op.variant
def only(p, gpu, t):
    bindings = [read("x"), read("scale"), read("bias"), write("y"), write("mean")]
    return Plan([dispatch("affine.wgsl", bindings, groups=1, threads=37)])
"""
SHADER = "fn main(group: u32, i: u32) { y[i] = x[i] * scale[i] + bias[i]; if i == 0 { mean[0] = x[0] * 0.33; } }"
WHOLE = case_of({"x": ROW, "scale": ROW, "bias": ROW}, {"y": ROW, "mean": ("float32", [1])})


def affine(tmp_path, old="", new="", name="Affine", mark="?", shader=SHADER):
    assert old in AFFINE
    python = AFFINE.replace(old, new).replace("NAME", name).replace("MARK", mark)
    return write_folder(tmp_path / name, python, affine=shader)


@pytest.mark.parametrize(("name", "mark"), [("Affine", "?"), ("LayerNormalization", "")], ids=["marked", "by ONNX"])
def test_a_case_may_leave_optional_tensors_out(tmp_path, name, mark):
    folder = affine(tmp_path, name=name, mark=mark)
    whole, bare = run_case(folder, WHOLE), run_case(folder, case_of({"x": ROW, "scale": ROW}, {"y": ROW}))
    assert [(each.status, each.traffic_bytes) for each in (whole, bare)] == [("ok", 37 * 16 + 4), ("ok", 37 * 12)]
    assert "needs an input named 'scale'" in run_case(folder, case_of({"x": ROW}, {"y": ROW})).reason


@pytest.mark.parametrize(("old", "new", "wrong"), [("0.33", "0.25", "mean"), ("+ bias[i]", "+ bias[i] * 1.01", "y")])
def test_each_output_is_held_to_its_own_tolerance(tmp_path, old, new, wrong):
    assert run_case(affine(tmp_path, shader=SHADER.replace(old, new)), WHOLE).mismatch.tensor == wrong


def test_one_array_for_unlike_outputs_holds_the_others_to_its_least_value(tmp_path):
    each = '{"y": Tolerance(absolute=np.full(37, 1e-6)), "mean": Tolerance(0.1)}'
    results = [
        run_case(affine(tmp_path, each, f"Tolerance(0, np.linspace({low}, 0.1, 37))"), WHOLE) for low in (0.01, 1e-6)
    ]
    assert [result.status for result in results] == ["ok", "wrong"]
    assert "op.py:5: " in results[0].warnings[0] and "mean" in results[0].warnings[0]


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ('{"y": p["x"], ', "{", 3, "@op.shapes gives nothing for 'y'"),
        ('"y": p["x"], ', '"y": (37,), ', 3, "should give y a Tensor"),
        ('i["x"][:1] / 3', 'i["x"][:2]', 4, "gives mean shape (2,), not (1,)"),
        ('i["x"][:1] / 3', "[None]", 4, "not real numbers"),
        ('i["scale"]', 'i["gain"]', 4, "'gain' is not among this case's x, scale, bias"),
        ("np.full(37, 1e-6)", "np.full(36, 1e-6)", 5, "has shape [36], which does not fit [37]"),
        ('"mean": Tolerance(0.1)', '"means": Tolerance(0.1)', 5, "did you mean 'mean'?"),
        ("Tolerance(0.1)", "0.1", 5, "not float"),
        ("@op.variant", "op.traffic(lambda p: 4)\n@op.variant", 6, "TypeError"),
        ("@op.variant", "op.ranges(lambda p: [1])\n@op.variant", 6, "should give a dictionary"),
        ("@op.variant", "op.probes(lambda p, i, rng: [Probe('p', {'x': [1]})])\n@op.variant", 6, "cannot reshape"),
        ("@op.variant", "op.probes(lambda p, i, rng: [1])\n@op.variant", 6, "should yield Probes"),
        ("@op.variant", "op.plant(lambda p, i, rng: i.update(x=[1]))\n@op.variant", 6, "cannot reshape"),
        ("return Plan(", "return (", 6, "returns a Plan, not list"),
        ('read("bias")', 'read("bios")', 9, "did you mean 'bias'?"),
        ('read("bias")', 'read("bias", "vec3<f32>")', 9, "cannot bind bias"),
        ('"affine.wgsl"', '"fine.wgsl"', 9, "no such shader"),
    ],
)
def test_every_mistake_in_a_hook_has_a_line(tmp_path, old, new, line, cause):
    result = run_case(affine(tmp_path, old, new), WHOLE)
    assert result.status == "error" and f"Affine/op.py:{line}: " in result.reason and cause in result.reason


def test_variadic_tensors_follow_the_order_of_their_names(tmp_path):
    python = """op = Operator("Deal", inputs=["parts*"], outputs=["hands*"])
op.shapes(lambda p: {hand: p[part] for part, hand in zip(p.variadic["parts"], p.variadic["hands"])})
op.reference(lambda p, i: {"y1": i["a2"], "y2": i["a10"], "y10": i["b"]})
@op.variant
def only(p, gpu, t):
    pairs = zip(p.variadic["parts"], p.variadic["hands"])
    return Plan([dispatch("c.wgsl", [read(x, name="x"), write(y, name="y")], groups=1, threads=37) for x, y in pairs])
"""
    folder = write_folder(tmp_path / "Deal", python, c="fn main(group: u32, i: u32) { y[i] = x[i]; }")
    case = case_of(dict.fromkeys(["b", "a10", "a2"], ROW), dict.fromkeys(["y10", "y1", "y2"], ROW))
    assert run_case(folder, case).status == "ok"


NARROW = """op = Operator("Narrow", inputs=["x"], outputs=["y"], packed=PACKED)
op.shapes(lambda p: {"y": p["x"]})
op.reference(lambda p, i: {"y": ~i["x"]})
@op.variant
def only(p, gpu, t):
    words = ceil_div(p["x"].nbytes, 4)
    return Plan([dispatch("not.wgsl", [read("x"), write("y")], groups=1, threads=words)])
"""


@pytest.mark.parametrize(
    ("dtype", "packed", "answer", "status", "bytes_each"),
    [
        ("int8", [], "~x[i]", "ok", 4),
        ("uint8", [], "~x[i] & 255u", "ok", 4),
        ("uint8", [], "~x[i]", "wrong", 4),
        ("int16", [], "~(x[i] << 24u >> 24u)", "wrong", 4),
        ("uint8", ["x", "y"], "~x[i]", "ok", 1),
        ("int16", ["x", "y"], "~x[i]", "ok", 2),
        ("int8", ["x", "y"], "~x[i] & 0x7fffffffu", "wrong", 1),
    ],
)
def test_narrow_integers_are_widened_unless_packed(tmp_path, dtype, packed, answer, status, bytes_each):
    shader = f"fn main(group: u32, i: u32) {{ y[i] = {answer.replace('(x[i] << 24u >>', '((x[i] << 24u) >>')}; }}"
    folder = write_folder(tmp_path / "Narrow", NARROW.replace("PACKED", repr(packed)), **{"not": shader})
    result = run_case(folder, case_of({"x": (dtype, [37])}, {"y": (dtype, [37])}))
    assert (result.status, result.traffic_bytes) == (status, 2 * 37 * bytes_each), result.reason
