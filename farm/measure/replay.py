"""A whole model's total: all its nodes' dispatches in the graph's order, in one submission."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from farm.measure.admission import TimeLimit, require_room
from farm.measure.checks import CaseChecks
from farm.measure.contender import Contender
from farm.measure.joining import Joined, plan_case
from farm.measure.poisoning import Poisoner
from farm.measure.timers import Forecast, PlannedRound
from farm.measure.verified import Fate
from farm.model.base import content_hash
from farm.model.errors import FarmError
from farm.model.job import Job
from farm.model.network import Breakdown, CaseUse, Cost, Network, OperatorShare, Uncovered, WiredNode, coverage, merged
from farm.model.result import FAILED, Result, standing
from farm.ops.blame import blamed_on
from farm.ops.plan import require
from farm.ops.problem import demand
from farm.runtimes.loaded import Loaded
from farm.runtimes.runtime import Launch

_OPERATOR_SAMPLES = {"hardware": 5, "software": 1}


class Replay(Contender):
    """Each distinct case is verified once. The replay's own outputs have no reference, and are not checked."""

    _breakdown: Breakdown | None = None

    def result(self, save_to: Path | None = None) -> Result:
        if self._timing and self._breakdown and not self.failed:
            with self._failure_kept():
                speed = self._timing.finish()
                total_us, work = speed["median_us"], self._demand
                self._breakdown = self._with_times(self._breakdown, total_us)
                gflops = work.flops / total_us / 1000 if work.flops else None
                self._fields |= speed | {"gbps": work.traffic / total_us / 1000, "gflops": gflops}
        self._fields["model"] = self._breakdown
        return self._result([])

    def _poisoner(self) -> Poisoner:
        return Poisoner()

    def _load_and_verify(self) -> None:
        parts, network = self._job.parts or (), Network.model_validate_json(self._measurer.blob(self._job.case_hash))
        if [(part.op, part.case_hash) for part in parts] != network.cases:
            raise FarmError("the job's parts are not its model's cases")
        fates = list(map(self._fate, parts))
        nodes = [node for node in network.nodes if fates[node.case].status == "ok"]
        costs = list(map(self._cost, parts))
        self._breakdown = _breakdown(network, parts, fates, costs)
        if failures := [(fate, part) for fate, part in zip(fates, parts, strict=True) if fate.status in FAILED]:
            fate, part = min(failures, key=lambda each: standing(each[0].status, timed=False))
            self._fields |= {"status": fate.status, "reason": f"{part.op} {part.case}: {fate.reason}"}
            return
        require(nodes, "none of its nodes is covered")
        if not self._job.settings.check_only:
            self._load(parts, nodes)

    def _fate(self, part: Job) -> Fate:
        """Its own job has usually just run on this adapter."""
        verified = self._measurer.verified
        if verified.fate(part, self._candidate) is None:
            checking = part.model_copy(update={"settings": part.settings.model_copy(update={"check_only": True})})
            for candidate, result in enumerate(self._measurer.run(checking)):
                verified.note(part, candidate, result)
        fate = verified.fate(part, self._candidate)
        assert fate
        return fate

    def _cost(self, part: Job) -> Cost:
        """In `ab`, as side A states it."""
        checks = self._measurer.checks(part, part.candidates[0])
        with blamed_on(checks.source):
            work = demand(checks.operator, checks.problem)
        return Cost(work.traffic, max(work.flops, sum(each.size for each in checks.outputs.values())))

    def _load(self, parts: Sequence[Job], nodes: Sequence[WiredNode]) -> None:
        measurer, settings = self._measurer, self._job.settings
        cases = {}
        for place in dict.fromkeys(node.case for node in nodes):
            chosen = parts[place].candidates[self._candidate]
            cases[place] = plan_case(self._checks_of(parts[place]), measurer.gpu, chosen.tunables, chosen.variant)
        self._joined = joined = Joined(nodes, cases)
        program = joined.program
        kernels = content_hash(" ".join(planned.program.hash for planned in cases.values()).encode())
        self._fields |= {"variant": program.variant, "kernel_hash": kernels}
        self._note_demand(joined.demand)
        require_room(program, self._demand.traffic, measurer.gpu, settings, len(self._job.sides))
        limit = TimeLimit(measurer.stopwatch, measurer.gpu, settings)
        limit.require_light(self._demand.flops)
        limit.require_estimate(sum(cases[node.case].demand.traffic for node in nodes), None)
        self._placements.forgo_if_large(program)
        self._loaded = loaded = self._resources.enter_context(Loaded(measurer.device, program))
        for place, feeds in joined.feeds.items():
            generated = self._checks_of(parts[place]).own_inputs() if feeds else {}
            for feed in feeds:
                loaded.upload({feed.buffer: joined.values(feed, generated)}, 0)
        limit.launch(loaded)

    def _checks_of(self, part: Job) -> CaseChecks:
        return self._measurer.checks(part, part.candidates[self._candidate])

    def _with_times(self, breakdown: Breakdown, total_us: float) -> Breakdown:
        """Each operator's nodes are replayed by themselves, and the total is shared out in proportion."""
        times = {each.op: self._time_alone(each.op, total_us) for each in breakdown.operators}
        scale = total_us / sum(times.values())
        shares = [each.model_copy(update={"us": times[each.op] * scale}) for each in breakdown.operators]
        return breakdown.model_copy(update={"operators": sorted(shares, key=lambda each: -times[each.op])})

    def _time_alone(self, op: str, total_us: float) -> float:
        measurer, loaded = self._measurer, self._loaded
        if not (steps := self._joined.steps_of(op)):
            return 0.0
        alone = Launch(measurer.device.bind(replace(loaded.program, steps=steps), loaded.buffers))
        planned = PlannedRound(lambda: alone, _OPERATOR_SAMPLES[measurer.gpu.kind], Forecast(total_us))
        return statistics.median(measurer.stopwatch.sample([planned])[0])


def _breakdown(network: Network, parts: Sequence[Job], fates: Sequence[Fate], costs: Sequence[Cost]) -> Breakdown:
    ran, uncovered = [], list(network.uncovered)
    for node in network.nodes:
        status, reason = fates[node.case]
        if status == "ok":
            ran.append(node)
        else:
            cost = {"nodes": 1, **costs[node.case]._asdict()}
            uncovered.append(Uncovered(op=parts[node.case].op, reason=f"{status}: {reason}", **cost))
    uses, ops = Counter(node.case for node in ran), Counter(parts[node.case].op for node in ran)
    return Breakdown(
        covered=coverage([costs[node.case] for node in ran], uncovered),
        selection=content_hash(repr(sorted(uses)).encode())[:6],
        operators=[OperatorShare(op=op, nodes=count) for op, count in ops.most_common()],
        cases=[CaseUse(op=parts[place].op, case=parts[place].case, nodes=count) for place, count in uses.items()],
        uncovered=merged(uncovered),
    )
