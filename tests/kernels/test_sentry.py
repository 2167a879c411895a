"""The shader that checks timed launches, against the host's own comparison."""

import numpy as np
import pytest

from farm.measure.expectations import NAN_POISON, Check, bits, first_difference
from farm.measure.sentry import Sentry
from farm.model.tensor import Tensor
from farm.ops import Tolerance
from farm.ops.program import GUARD, Program
from farm.runtimes.loaded import Loaded
from farm.runtimes.runtime import Launch
from tests.support.bench import measurer
from tests.support.operators import measure, operator


def test_a_kernel_is_timed_on_this_drivers_timestamps():
    result = measure(operator("y[i] = x[i];"))
    assert (result.status, result.timer) == ("ok", "timestamps")


def sighted(actual, expected, tolerance, window=1 << 20):
    """The words that the device objects to, for an output that holds `actual`."""
    device = measurer().device
    program = Program("none", {}, {"y": Tensor(actual.dtype.name, actual.shape, packed=True)}, {}, {}, [])
    gpu = measurer().gpu.model_copy(update={"max_binding_bytes": window})

    def put(values):
        home.fill("y", NAN_POISON)
        padded = np.append(values, np.zeros(-values.size % (4 // values.itemsize), values.dtype))
        device.write(home.buffers["y"], GUARD, padded.view(np.uint8))

    with Loaded(device, program) as home:
        put(expected.astype(actual.dtype))
        with Sentry(home, Check("c", {}, {"y": expected}, {"y": tolerance}), gpu) as sentry:
            launch = sentry.around(Launch(home.compute_pass), zero_state=False, dry=False)
            put(actual)
            device.submit([*launch.after, *launch.dry_after])
            return [each.position - GUARD // 4 for each in sentry.sightings()]


@pytest.mark.parametrize("dtype", ["float32", "float16", "int32", "uint32", "int8", "uint8"])
@pytest.mark.parametrize("tolerance", [None, Tolerance(), Tolerance(0.01, 2.0)], ids=["bits", "values", "close"])
def test_the_device_agrees_with_the_host_on_awkward_values(dtype, tolerance):
    if dtype.startswith("float"):
        limits = np.finfo(dtype)
        values = [0.0, -0.0, 1, -1, 3.5, 100, 102, 104, limits.max, limits.min, limits.smallest_subnormal]
        values = np.array([*values, np.inf, -np.inf, np.nan, -np.nan, 0], dtype)
        bits(values)[-1] = NAN_POISON % (1 << 8 * values.itemsize)
    else:
        limits = np.iinfo(dtype)
        values = np.array([0, 1, 2, 3, 100, 102, 104, limits.max, limits.max - 1, limits.min, limits.min + 2], dtype)
    for expected in values[: -1 if dtype.startswith("float") else None]:
        for actual in values:
            # Three elements, so that float16 has a half word of padding.
            wanted, found = np.array([1, 1, expected], dtype), np.array([1, 1, actual], dtype)
            passes = first_difference(found, wanted, tolerance, NAN_POISON) is None
            assert (not sighted(found, wanted, tolerance)) == passes, (expected, actual)


@pytest.mark.parametrize("seed", range(6))
def test_the_device_looks_at_every_element_of_an_output_in_several_windows(seed):
    rng = np.random.default_rng(seed)
    dtype, tolerance = ["float32", "float16"][seed % 2], [None, Tolerance(1e-2)][seed // 3]
    expected = rng.uniform(1, 2, rng.integers(20_000, 40_000))
    actual = expected.astype(dtype)
    assert sighted(actual, expected, tolerance, window=1 << 14) == []
    for index in (0, actual.size - 1, *rng.integers(actual.size, size=4)):
        spoilt = actual.copy()
        spoilt[index] *= 1.1
        assert sighted(spoilt, expected, tolerance, window=1 << 14) == [index * actual.itemsize // 4]
