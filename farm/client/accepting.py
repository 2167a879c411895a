"""Makes a run's results the baselines, and says what was left out."""

from farm.client.messages import Acceptance, Accepted
from farm.model.errors import InputError
from farm.model.filters import CaseFilter
from farm.model.run import Run
from farm.store.baselines import accept_baselines
from farm.store.database import Store
from farm.store.findings import settle_adapters
from farm.store.guests import trust_in
from farm.store.results import load_results
from farm.store.runs import find_run, run_adapters


def accept(store: Store, acceptance: Acceptance) -> Accepted:
    with store.transaction():
        run = find_run(store, acceptance.run)
        wanted = acceptance.within(run_adapters(store, run.run))
        accepted = accept_baselines(store, run.run, wanted.wants_result, acceptance.note)
        if not (acceptance.ops or acceptance.cases):
            settle_adapters(store, {result.adapter.id for result in accepted})
    warnings = _untrusted_guests(store, run, acceptance.adapters)
    if not accepted:
        cause = "; ".join(warnings) or _why_none(store, run, acceptance)
        raise InputError(f"run {run.run} has no such verified and timed result; {cause}")
    return Accepted(run=run.run, baselines=len(accepted), warnings=warnings)


def _untrusted_guests(store: Store, run: Run, selectors: list[str]) -> list[str]:
    is_trusted, chosen = trust_in(store), CaseFilter(adapters=selectors)
    return [
        f"{adapter.host} is left out until `farm guests trust {adapter.host}`"
        for adapter in run_adapters(store, run.run)
        if not is_trusted(adapter) and chosen.wants(adapter, op="", case="")
    ]


def _why_none(store: Store, run: Run, wanted: CaseFilter) -> str:
    if run.kind == "ab":
        return "an `ab` run cannot be a baseline"
    results = load_results(store, run.run)
    chosen = list(filter(wanted.wants_result, results))
    if results and not chosen:
        return "none of its results matches --op, --case and --adapter"
    if run.state != "done":
        return f"it is {run.state}, and only its finished cases count"
    if all(result.status == "ok" for result in chosen):
        return "it was verified but not timed"
    return f"`farm show {run.run}` says what failed or was skipped"
