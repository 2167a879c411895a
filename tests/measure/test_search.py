import itertools
import math

from farm.measure.search import further_candidates
from farm.model.job import Candidate, Job, Search
from farm.model.result import Trial

HASH = "0" * 32


def searched(space, time_us, most):
    start = Candidate(source_hash=HASH, variant="only", tunables={name: values[0] for name, values in space.items()})
    job = Job(
        kind="tune", op="Op", case="c", case_hash=HASH, candidates=[start], search=Search(space=space, budget_s=60)
    )
    trials = []
    for each in itertools.islice(itertools.chain([start], further_candidates(job, trials)), most):
        trials.append(Trial(variant="only", tunables=each.tunables, status="ok", median_us=time_us(each.tunables)))
    return trials


def test_it_climbs_to_the_best_of_a_million_in_a_few_hundred_tries():
    space = {name: list(range(10)) for name in "abcdef"}
    trials = searched(space, lambda own: 1 + math.dist(own.values(), (3, 9, 0, 5, 7, 1)), 300)
    assert min(each.median_us for each in trials) == 1


def test_it_finds_tunables_that_pay_only_together_and_ends_when_all_are_tried():
    trials = searched({name: [0, 1, 2] for name in "abc"}, lambda own: 1 if own["a"] == own["b"] == 2 else 5, 1000)
    assert min(each.median_us for each in trials) == 1
    assert len({tuple(each.tunables.values()) for each in trials}) == len(trials) == 27
