import pytest

from farm.engine.assignment import assign, choose_offers, preference
from farm.engine.preparing import prepare
from farm.model.adapter import Adapter, Capabilities, Offer
from farm.model.errors import FarmError
from farm.model.request import Request
from farm.store.database import Store


def offer(name, card, backend="Vulkan", vendor="NVIDIA", icd=None, **more):
    adapter = Adapter(
        id=name, card=card, host="h", vendor=vendor, device="A (B, C)", driver="1", backend=backend, **more
    )
    return Offer(adapter=adapter, capabilities=Capabilities(), icd=icd, lock=card)


OFFERS = [
    offer("gl", "one", "OpenGL"),
    offer("first", "one", labels={"rack": "a"}),
    offer("second", "two"),
    offer("soft", "cpu", vendor="Mesa", software=True),
]


def chosen(offers, *selectors):
    return [each.adapter.id for each in choose_offers(offers, selectors)]


def test_by_default_each_card_is_measured_once_and_software_only_as_a_last_resort():
    assert chosen(OFFERS) == ["first", "second"]
    assert chosen(OFFERS[3:]) == ["soft"]
    assert chosen([*OFFERS, offer("named", "one", icd="/other.json")]) == ["first", "second", "named"]


def test_a_discrete_card_is_preferred_to_one_in_the_processor():
    discrete = offer("discrete", "three").model_copy(update={"discrete": True})
    assert min([*OFFERS, discrete], key=preference) == discrete


@pytest.mark.parametrize(
    ("selectors", "ids"),
    [
        (["software"], ["soft"]),
        (["opengl", "rack=a"], ["gl", "first"]),
        (["vendor=nvidia,backend=Vulkan"], ["first", "second"]),
        (["s*d"], ["second"]),
        (["A (B, C)"], ["gl", "first", "second", "soft"]),
    ],
)
def test_selectors(selectors, ids):
    assert chosen(OFFERS, *selectors) == ids


def test_a_selector_that_matches_nothing_says_so():
    with pytest.raises(FarmError, match="no adapter matches 'amd'; there are: gl, first"):
        chosen(OFFERS, "nvidia", "amd")


def test_sharding_splits_cases_among_identical_adapters_only():
    submission = prepare(Request(suite="founding", ops=["Equal"], adapters=["Vulkan"], shard=True)).submission
    with Store() as store:
        work = {adapter.id: jobs for adapter, jobs in assign(store, submission, OFFERS)}
    assert work["soft"] == submission.jobs and len(submission.jobs) == 15
    assert sorted(job.key for job in work["first"] + work["second"]) == sorted(job.key for job in submission.jobs)
    assert not {job.case for job in work["first"]} & {job.case for job in work["second"]}


@pytest.mark.parametrize(("suite", "cases", "jobs"), [("founding", 78, 132), ("smoke", 18, 32)])
def test_the_matrix(suite, cases, jobs):
    submission = prepare(Request(suite=suite)).submission
    assert (len({(job.op, job.case) for job in submission.jobs}), len(submission.jobs)) == (cases, jobs)
