"""Seeded random cases for the built-in operators: for each, a function from a random.Random to a small Case."""

from tests.support.random_cases import attention, elementwise, movement, normalisation, products, reduction

FAMILIES = (attention, elementwise, movement, normalisation, products, reduction)
RANDOM_CASE = {op: draw for family in FAMILIES for op, draw in family.RANDOM_CASE.items()}
