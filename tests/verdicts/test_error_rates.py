"""False alarms and power, on recordings of real runs that `python -m benchmarks.verdicts --record` made."""

import random
from pathlib import Path

import pytest

from benchmarks import recording
from benchmarks.recording import Trio
from farm.measure.evidence import FALSE_ALARM_RATE, paired_estimate
from farm.verdicts.compare import compare_results

RECORDINGS = Path(__file__).with_name("recordings")
NAMES = ("h200-17-pairs", "h200-3-pairs", "lavapipe")


def reshuffled(name, seed):
    """The recorded runs in new pairs and a new order, judged in a store that starts empty."""
    trios, rng = recording.read(RECORDINGS / f"{name}.jsonl.gz"), random.Random(seed)
    runs = [run for trio in trios for run in (trio.base, trio.again)]
    rng.shuffle(runs)
    pairs = zip(runs[::2], runs[1::2], rng.sample(trios, len(trios)), strict=True)
    return list(recording.judge([Trio(base=base, again=again, slowed=trio.slowed) for base, again, trio in pairs]))


@pytest.fixture(scope="module")
def judged():
    return {name: [pair for seed in range(5) for pair in reshuffled(name, seed)] for name in NAMES}


def share(comparisons, verdict):
    return sum(each.verdict == verdict for each in comparisons) / len(comparisons)


@pytest.mark.parametrize("name", NAMES)
def test_at_most_one_pair_in_twenty_has_a_false_alarm(judged, name):
    alarmed = [pair for pair in judged[name] if recording.raises_alarm(pair.unchanged)]
    assert len(alarmed) <= len(judged[name]) / 20


def test_unchanged_code_is_the_same_on_a_gpu(judged):
    assert share([each for pair in judged["h200-17-pairs"] for each in pair.unchanged], "same") >= 0.9


def test_kernels_that_were_really_slowed_by_a_tenth_are_found_on_a_gpu(judged):
    slowdowns = recording.true_slowdowns(recording.read(RECORDINGS / "h200-3-pairs.jsonl.gz"))
    assert list(slowdowns.values()) == pytest.approx([0.1] * 4, abs=0.015)
    assert share([each for pair in judged["h200-3-pairs"] for each in pair.slowed], "slower") >= 0.95


def test_any_case_is_found_when_its_recorded_rounds_are_scaled_by_a_tenth():
    trios, rng, found = recording.read(RECORDINGS / "h200-17-pairs.jsonl.gz"), random.Random(0), []
    for case in recording.unchanged_times(trios):
        for _ in range(10):
            base, again = rng.choice(trios).base, rng.choice(trios).again
            new = [scaled(result, 1.1) if result.case == case else result for result in again]
            found += [each for each in compare_results(base, new) if each.case == case]
    assert share(found, "slower") >= 0.95


def scaled(result, factor):
    times = {"median_us": result.median_us * factor, "round_us": [time * factor for time in result.round_us]}
    return result.model_copy(update={**times, "kernel_hash": "0" * 32})


def test_paired_rounds_keep_their_error_rate_under_wild_noise():
    rng = random.Random(0)

    def rounds():
        return [rng.lognormvariate(0, 0.2) * (5 if rng.random() < 0.1 else 1) for _ in range(20)]

    estimates = [paired_estimate(rounds(), rounds(), "software") for _ in range(3000)]
    assert sum(each.p_value < FALSE_ALARM_RATE for each in estimates) / 3000 < 1.5 * FALSE_ALARM_RATE
    assert 0.87 < sum(each.interval()[0] < 0 < each.interval()[1] for each in estimates) / 3000 < 0.94
