"""Seeded random cases for the built-in operators: for each, a function from a random.Random to a small Case."""

from tests.support.random_cases import elementwise, movement, normalisation, reduction

RANDOM_CASE = elementwise.RANDOM_CASE | movement.RANDOM_CASE | normalisation.RANDOM_CASE | reduction.RANDOM_CASE
