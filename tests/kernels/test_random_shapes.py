"""Seeded random cases through every variant. FARM_TEST_ROUNDS asks for more."""

import os
import random

import pytest

from farm.ops.loader import load_operator
from farm.runtimes.subgroups import subgroup_size
from tests.support.bench import built_in, check, measurer, offer
from tests.support.effort import THOROUGH
from tests.support.variants import VARIANTS, random_case, random_tunables, variants_of

ROUNDS = int(os.environ.get("FARM_TEST_ROUNDS", 3 if THOROUGH else 1))
TRIES = 300 + 100 * ROUNDS
# A case of 6,000 elements then needs three windows for each tensor and a folded grid.
LOWERED = {"max_binding_bytes": 8448, "max_groups_per_dimension": 24, "max_workgroup_size": 64}


def trials():
    """On a further driver the variants take the two kinds of limits in turn, since the first driver has tried both."""
    in_turn = "FARM_TEST_SHARE" in os.environ and not THOROUGH
    for number, (op, variant) in enumerate(VARIANTS):
        for turn, (name, limits) in enumerate([("own", {}), ("lowered", LOWERED)]):
            # The first driver has no matrices.
            if not in_turn or number % 2 == turn or variant == "matrices":
                yield pytest.param(op, variant, limits, id=f"{op}-{variant}-{name} limits")


@pytest.mark.parametrize(("op", "variant", "limits"), list(trials()))
def test_variant_is_right_wherever_it_runs(op, variant, limits):
    rng = random.Random(f"{op} {variant} {limits} {os.environ.get('FARM_TEST_SEED')}")
    space = load_operator(built_in()[op]).tunables
    general = variants_of(op)[-1]
    widest = limits.get("max_workgroup_size", offer().capabilities.max_workgroup_size)
    verified = 0
    for _ in range(TRIES):
        case = random_case(op, variant, rng, widest)
        tunables = random_tunables(space, rng)
        # Small workgroups split these short axes, and no patience forces the fallback of a wait.
        tunables |= {"WORKGROUP_SIZE": rng.choice([16, 32, 64] if limits else [32, 96, 256])}
        tunables |= {"PATIENCE": rng.choice([0, 16])}
        # A software driver takes many seconds to compile a GPU's patches of matrices.
        on_processor = variant == "matrices" and offer().capabilities.software
        result = check(op, case, variant, {} if on_processor else tunables, software=on_processor, **limits)
        if result.status == "skipped" and variant != general:
            if variant == "matrices" and not offer().capabilities.subgroup_matrices:
                pytest.skip("the adapter has no subgroup matrices")
            if "subgroup" in result.reason and not offer().capabilities.subgroups:
                pytest.skip("the adapter has no subgroups")
            continue
        assert result.status == "ok", (result.reason, case.to_blob(), tunables)
        verified += 1
        if verified == ROUNDS:
            return
    pytest.fail(f"only {verified} cases suited the variant")


def test_the_driver_is_the_one_that_was_asked_for():
    wanted = os.environ.get("FARM_TEST_SUBGROUP_SIZE")
    size = subgroup_size(measurer().device) if offer().capabilities.subgroups else None
    assert size in ([int(wanted)] if wanted else [None, 4, 8, 16, 32, 64, 128])
