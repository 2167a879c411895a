"""The metrics of one case on one adapter."""

import statistics
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from farm.measure.evidence import MIN_ROUNDS
from farm.model.network import WHOLE_MODEL
from farm.reports.metrics.families import Labels, gauge, label_texts, text_of
from farm.store.database import Store
from farm.store.findings import open_findings
from farm.store.readings import Reading

_MAD_TO_DEVIATION = 1.4826


class CaseGauge(NamedTuple):
    name: str
    description: str
    value: Callable[[Reading], float | None]
    # Fields of the reading that are further labels. Their values are fixed words, which need no escaping.
    detail: tuple[str, ...] = ()
    # A model's total stays out of the gauges that are averaged over cases.
    of: Literal["cases", "models", "both"] = "both"

    def header(self) -> str:
        return text_of([gauge(self.name, self.description)])

    def samples(self, readings: Iterable[tuple[str, Reading]]) -> Iterator[tuple[str, float, Reading]]:
        """The series and value of each reading that has one, given the text of its labels."""
        for labels, reading in readings:
            if (
                self.of != ("cases" if reading.op == WHOLE_MODEL else "models")
                and (value := self.value(reading)) is not None
            ):
                detail = "".join([f',{name}="{getattr(reading, name)}"' for name in self.detail])
                yield f"{self.name}{{{labels}{detail}}}", value, reading


def _noise(reading: Reading) -> float | None:
    if not reading.median_us or len(reading.round_us) < MIN_ROUNDS:
        return None
    spread = statistics.median([abs(time - reading.median_us) for time in reading.round_us])
    return _MAD_TO_DEVIATION * spread / reading.median_us


def _ratio(above: float | None, below: float | None) -> float | None:
    return above / below if above and below else None


CASE_GAUGES = (
    CaseGauge(
        "farm_case_duration_seconds",
        "Median time of the case's best configuration. Absent unless its output is right.",
        lambda reading: _ratio(reading.median_us, 1e6),
        ("cache", "timer"),
        of="cases",
    ),
    CaseGauge(
        "farm_case_bandwidth_bytes_per_second",
        "Bytes by the case's own formula, over its time.",
        lambda reading: None if reading.gbps is None else reading.gbps * 1e9,
        of="cases",
    ),
    CaseGauge(
        "farm_case_flops_per_second",
        "Operations by the case's own formula or its operator's, over its time. Absent if it states none.",
        lambda reading: None if reading.gflops is None else reading.gflops * 1e9,
        of="cases",
    ),
    CaseGauge(
        "farm_case_roof_ratio",
        "Share of the roof: the time of a plain copy or of plain arithmetic, whichever is longer, over the case's.",
        lambda reading: _ratio(reading.roof_us, reading.median_us),
        of="cases",
    ),
    CaseGauge("farm_case_noise_ratio", "Robust deviation of the rounds' medians, over the time.", _noise),
    CaseGauge(
        "farm_case_correct",
        "1 if the output is right; 0 if it is wrong in any configuration.",
        lambda reading: {"ok": 1, "wrong": 0}.get(reading.status),
    ),
    CaseGauge(
        "farm_case_unverified",
        "1 if the latest attempt gave no output to check.",
        lambda reading: None if reading.status in ("ok", "wrong") else 1,
        ("status",),
    ),
    CaseGauge(
        "farm_case_wrong_since_timestamp_seconds",
        "When the output turned wrong. Absent unless it is wrong.",
        lambda reading: reading.wrong_since if reading.status == "wrong" else None,
    ),
    CaseGauge(
        "farm_case_baseline_ratio",
        "Time over the baseline's time.",
        lambda reading: _ratio(reading.median_us, reading.baseline_us),
    ),
    CaseGauge(
        "farm_case_measured_timestamp_seconds",
        "When the result was measured. Its age is time() less this.",
        lambda reading: reading.measured_at,
        of="cases",
    ),
    CaseGauge(
        "farm_model_duration_seconds",
        "A model's unfused kernel time. With the extent `partial`, that of only some of its nodes.",
        lambda reading: _ratio(reading.median_us, 1e6),
        ("cache", "timer", "extent"),
        of="models",
    ),
    CaseGauge(
        "farm_model_flops_per_second",
        "The operations that its operators state, over its total.",
        lambda reading: None if reading.gflops is None else reading.gflops * 1e9,
        of="models",
    ),
    CaseGauge(
        "farm_model_covered_ratio",
        "The share of a model's working nodes that its total covers.",
        lambda reading: reading.covered.nodes if reading.covered else None,
        of="models",
    ),
    CaseGauge(
        "farm_model_measured_timestamp_seconds",
        "When the total was measured.",
        lambda reading: reading.measured_at,
        of="models",
    ),
)


def labelled(readings: Sequence[Reading], adapters: Mapping[str, Labels]) -> list[tuple[str, Reading]]:
    """Each reading with the text of its labels. `adapters` has each adapter's labels by its id."""
    pairs = list({reading[:3] for reading in readings})
    texts = label_texts({"op": op, "case": case, **adapters[adapter]} for adapter, op, case in pairs)
    text_by_pair = dict(zip(pairs, texts, strict=True))
    return [(text_by_pair[reading[:3]], reading) for reading in readings]


def case_text(store: Store, readings: Sequence[Reading], adapters: Mapping[str, Labels], replaced: set[str]) -> str:
    """`readings` are the latest, newest run first."""
    # Two ids with the same labels would make Prometheus refuse samples; the newer run stands for both.
    series = dict(reversed(labelled(list(_comparable(readings)), adapters)))
    findings = sorted(open_findings(store), key=lambda finding: finding.ratio or 0)
    worst = {(each.adapter.id, each.op, each.case): each.ratio for each in findings if each.adapter.id not in replaced}
    regression = CaseGauge(
        "farm_case_regression_ratio",
        "Time over the baseline's, while a sweep holds the case to be slower after measuring it twice.",
        lambda reading: worst.get(reading[:3]) if reading.median_us else None,
    )
    lines = []
    for each in (*CASE_GAUGES, regression):
        lines.append(each.header())
        lines += [f"{name} {value}\n" for name, value, _ in each.samples(series.items())]
    return "".join(lines)


def _comparable(readings: Sequence[Reading]) -> Iterator[Reading]:
    """Drop the speeds of a case's older definitions: no label would tell them from the present one's."""
    definitions: dict[tuple[str, str], str] = {}
    for reading in readings:
        if definitions.setdefault((reading.op, reading.case), reading.case_hash) == reading.case_hash:
            yield reading
        else:
            yield reading._replace(median_us=None, gbps=None, gflops=None)
