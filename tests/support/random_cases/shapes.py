"""What the families' random cases share."""

import math

FLOATS = ["float32", "float16"]
NUMBERS = ["float32", "float16", "int32", "uint32"]
ALL = [*NUMBERS, *NUMBERS, "bool", "int8", "uint8", "int16"]


def shape(rng, lowest_rank=0):
    """Up to rank 8 and about 6,000 elements: mostly short axes, often one long one, sometimes an empty one."""
    lengths = [rng.choice([1, 1, 2, 3, 4, 5, 8]) for _ in range(rng.choice([lowest_rank, 1, 2, 2, 2, 3, 3, 4, 5, 8]))]
    while math.prod(lengths) > 400:
        lengths[rng.randrange(len(lengths))] = 1
    if lengths and rng.random() < 0.8:
        axis = rng.randrange(len(lengths))
        lengths[axis] *= rng.randint(1, 6000 // math.prod(lengths))
    if lengths and rng.random() < 0.06:
        lengths[rng.randrange(len(lengths))] = 0
    return lengths


def either_sign(rng, axes, rank):
    return [axis - rank * rng.randrange(2) for axis in axes]
