"""The built-in operators and variants that a test process covers. FARM_TEST_SHARE, such as 2/5, asks for a part."""

import os
import random

from farm.ops.loader import load_operator
from tests.support.bench import built_in
from tests.support.random_cases import RANDOM_CASE
from tests.support.random_cases.products import quantised
from tests.support.random_cases.reduction import long_rows, narrow_scan


def share(part, parts):
    """The parts cover every operator once, and each has some of every family, whose shaders are shared."""
    shuffled = random.Random(0).sample(sorted(built_in()), len(built_in()))
    return sorted(sorted(shuffled, key=lambda op: built_in()[op].home)[part - 1 :: parts])


def variants_of(op):
    return list(load_operator(built_in()[op]).hooks.variants)


def random_case(op, variant, rng, threads):
    """For a variant that takes too few of its operator's random cases, one that is made for it."""
    if variant == "narrow":
        return narrow_scan(rng)
    if variant == "one_row":
        return quantised(rng, one_row=True)
    return long_rows(op, rng, threads) if variant == "wide" else RANDOM_CASE[op](rng)


def random_tunables(space, rng):
    """Among many, most stay as they are: large values of them all make a shader that is slow to compile."""
    return {name: rng.choice(values if rng.random() * len(space) < 4 else values[:1]) for name, values in space.items()}


OPERATORS = share(*map(int, os.environ.get("FARM_TEST_SHARE", "1/1").split("/")))
VARIANTS = [(op, variant) for op in OPERATORS for variant in variants_of(op)]
