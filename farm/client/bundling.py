"""Gathers from a Farm what a bug bundle needs, and has it written by a child process."""

from pathlib import Path

from farm.client.farm import Farm
from farm.model.adapter import Capabilities
from farm.model.errors import InputError
from farm.model.filters import CaseFilter
from farm.model.result import Result
from farm.reports.repro import choose_result, default_folder, write_repro
from farm.workers.isolation import isolated


def bundle(farm: Farm, run: str, wanted: CaseFilter, output: Path | None) -> tuple[Path, list[str]]:
    """Where it was written, and warnings."""
    run = farm.progress(run).run.run
    results = farm.results(run)
    if not (cases := [each for each in wanted.among(results, f"run {run}") if not each.is_of_model]):
        raise InputError("a bundle holds one case, and not a whole model; choose one of the model's cases")
    result = choose_result(cases)
    result = result.model_copy(update={"capabilities": _capabilities(farm, result, results)})
    of_case = [each for each in results if (each.op, each.case_hash) == (result.op, result.case_hash)]
    blobs = farm.blobs({result.case_hash, *(each.source_hash for each in of_case)})
    output = output or default_folder(result)
    return output, isolated(write_repro, result, of_case, blobs, output)


def _capabilities(farm: Farm, result: Result, run_results: list[Result]) -> Capabilities | None:
    """A job that crashed or hung never reported them."""
    for each in (result, *run_results):
        if each.capabilities and each.adapter.id == result.adapter.id:
            return each.capabilities
    offers = (health.offer for health in farm.adapters())
    return next((offer.capabilities for offer in offers if offer.adapter.id == result.adapter.id), None)
