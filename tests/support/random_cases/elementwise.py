from functools import partial

from tests.support.bench import make_case
from tests.support.random_cases.shapes import ALL, FLOATS, shape

NUMBERS = [dtype for dtype in ALL if dtype != "bool"]


def operands(rng, names, dtype):
    whole = shape(rng)

    def operand():
        return dtype, [n if rng.random() < 0.7 else 1 for n in whole[rng.choice([0, 0, rng.randint(0, len(whole))]) :]]

    return {name: operand() for name in names}


def alike(op, names, dtypes, rng):
    return make_case(op, operands(rng, names, rng.choice(dtypes)))


def total(rng):
    return alike("Sum", "abcdefghij"[: rng.choice([1, 2, 3, 10])], FLOATS, rng)


def power(rng):
    inputs = operands(rng, "xy", rng.choice([*FLOATS, "int32"]))
    if rng.random() < 0.2:
        return make_case("Pow", {"x": inputs["x"], "y": (inputs["x"][0], [])}, constantY=rng.choice([2, 3, -1]))
    return make_case("Pow", inputs | {"y": (rng.choice(NUMBERS), inputs["y"][1])})


def where(rng):
    inputs = operands(rng, ["condition", "x", "y"], rng.choice(ALL))
    return make_case("Where", inputs | {"condition": ("bool", inputs["condition"][1])})


def clip(rng):
    dtype = rng.choice(NUMBERS)
    return make_case(
        "Clip", {"input": (dtype, shape(rng))} | {n: (dtype, []) for n in ("min", "max") if rng.random() < 0.7}
    )


RANDOM_CASE = {
    "Equal": partial(alike, "Equal", "ab", ALL),
    **{op: partial(alike, op, "ab", NUMBERS) for op in ("Less", "Greater", "Add", "Sub", "Mul", "Div")},
    **{op: partial(alike, op, "x", NUMBERS) for op in ("Abs", "Relu")},
    **{op: partial(alike, op, "x", FLOATS) for op in ("Sigmoid", "Tanh", "Exp", "Erf", "Sqrt")},
    "Gelu": lambda rng: make_case(
        "Gelu", {"x": (rng.choice(FLOATS), shape(rng))}, approximate=rng.choice(["none", "tanh"])
    ),
    "Cast": lambda rng: make_case(
        "Cast", {"x": (rng.choice(ALL), shape(rng))}, to=rng.choice([1, 2, 3, 5, 6, 9, 10, 12])
    ),
    "Sum": total,
    "Pow": power,
    "Where": where,
    "Clip": clip,
}
