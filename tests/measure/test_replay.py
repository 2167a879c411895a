"""A model's replay, in this process."""

from dataclasses import replace

import numpy as np
import onnx
import pytest

from benchmarks.decoder import Sizes, decoder
from farm.engine.preparing import prepare
from farm.measure.replay import Replay
from farm.model.job import Settings
from farm.model.request import Request
from farm.ops.program import GUARD
from tests.support.bench import BLOBS, built_in, measurer
from tests.support.effort import thorough
from tests.support.models import perceptron

RESNET = next(iter(onnx.__path__)) + "/backend/test/data/light/light_resnet50.onnx"


def total_job(path, *dims, **settings):
    prepared = prepare(Request(models=[path], dims=dims, settings=Settings(budget_s=0.01, **settings)))
    BLOBS.update(prepared.blobs)
    return prepared.submission.jobs[-1]


def held(loaded, name):
    tensor = loaded.program.buffers[name]
    return loaded.read(name)[GUARD : GUARD + tensor.nbytes].view(tensor.dtype).reshape(tensor.shape)


def test_each_node_has_its_own_weights_and_reads_the_node_before_it(tmp_path):
    with Replay(measurer(), total_job(perceptron(tmp_path / "m.onnx"), "rows=4")) as replay:
        loaded = replay._loaded
        assert list(loaded.program.inputs) == ["0 a", "0 b", "1 b", "2 b"]
        x, first, second, half = (held(loaded, name) for name in loaded.program.inputs)
        assert half == 0.5
        np.testing.assert_allclose(held(loaded, "3 y"), np.maximum(x @ first @ second / 2, 0), atol=1e-6)


def test_a_small_decoder_is_covered_whole_and_its_lengths_are_not_wired(tmp_path):
    onnx.save(decoder(Sizes(2, 4, 2, 16, 128, 96)), tmp_path / "decoder.onnx")
    with Replay(measurer(), total_job(tmp_path / "decoder.onnx", "tokens=1", "past=9", "total=10")) as replay:
        loaded = replay._loaded
        assert [held(loaded, name).item() for name in loaded.program.inputs if "seqlens" in name] == [9, 9]
        assert np.isfinite(held(loaded, list(loaded.program.outputs)[-1])).all()
        replay.take_rounds()
        result = replay.result()
    assert (result.status, dict(result.model.covered)) == ("ok", {"nodes": 1, "bytes": 1, "flops": 1})
    nodes = {each.op: each.nodes for each in result.model.operators}
    assert (nodes["MatMulNBits"], nodes["GroupQueryAttention"], nodes["RMSNormalization"]) == (15, 2, 5)
    assert sum(each.us for each in result.model.operators) == pytest.approx(result.median_us)


def test_a_wrong_case_leaves_the_model_without_a_total(tmp_path):
    job, source = total_job(perceptron(tmp_path / "m.onnx"), "rows=5"), built_in()["MatMul"]
    path = source.find("results.wgsl")
    doubling = replace(source, files={**source.files, path: source.files[path].replace("(FACTOR)", "(2)")})
    BLOBS[doubling.hash] = doubling.blob
    candidate = job.parts[0].candidates[0].model_copy(update={"source_hash": doubling.hash})
    parts = (job.parts[0].model_copy(update={"candidates": (candidate,)}), *job.parts[1:])
    [result] = measurer().run(job.model_copy(update={"parts": parts}))
    assert (result.status, result.median_us) == ("wrong", None)
    assert result.reason.startswith("MatMul f32_5x8_8x8: y[")


def test_a_case_that_the_adapter_skips_is_not_covered_there(tmp_path):
    [result] = measurer(max_bindings=2).run(total_job(perceptron(tmp_path / "m.onnx"), "rows=4"))
    assert result.median_us and not result.model.whole
    assert (result.model.extent, result.model.covered.nodes) == ("1 of 4 nodes", 0.25)
    assert [(each.op, each.nodes) for each in result.model.uncovered] == [("MatMul", 2), ("Mul", 1)]


def test_resnet_has_a_case_for_every_working_node():
    job = total_job(RESNET)
    assert b'"uncovered":[]' in BLOBS[job.case_hash] and sum(part.op == "Conv" for part in job.parts) == 24


@thorough
def test_resnet_is_verified_whole():
    [result] = measurer().run(total_job(RESNET, check_only=True))
    assert (result.status, result.model.extent) == ("ok", "175 of 175 nodes")
