"""A worker's answer to a job, and the checks that it passes before anything in it is stored."""

from pathlib import PureWindowsPath

from pydantic import ValidationError

from farm.model.adapter import Adapter
from farm.model.base import Model
from farm.model.job import Candidate, Job
from farm.model.result import Result


class Reply(Model):
    results: list[Result]
    # Files that --save-tensors wrote, by their relative paths.
    tensors: list[str] = []


class Malformed(Exception):
    """The answer is not a valid result of the job that was asked for."""


def parse_reply(answer: object) -> Reply:
    if not isinstance(answer, str):
        raise Malformed(f"it is a {type(answer).__name__}, not JSON")
    try:
        return Reply.model_validate_json(answer)
    except ValidationError as error:
        first = error.errors()[0]
        raise Malformed(f"{'.'.join(map(str, first['loc'])) or 'the answer'}: {first['msg']}") from None


def check_reply(reply: Reply, job: Job, adapter: Adapter) -> None:
    sides = [result.side for result in reply.results]
    wanted = list(job.sides)
    if sides != wanted:
        raise Malformed(f"it has {len(sides)} result(s) with sides {sides}, not {wanted}")
    for position, result in enumerate(reply.results):
        if (result.op, result.case, result.case_hash) != (job.op, job.case, job.case_hash):
            raise Malformed(f"it is about another case ({result.op} {result.case})")
        if result.adapter != adapter:
            raise Malformed(f"it is about another adapter ({result.adapter.id})")
        candidates = job.candidates if job.kind == "tune" else [job.candidates[position]]
        if job.search and all(result.tunables.get(name) in values for name, values in job.search.space.items()):
            candidates = [each.model_copy(update={"tunables": {}}) for each in candidates]
        if not any(_describes(result, candidate) for candidate in candidates):
            raise Malformed("it is about other kernels, another variant or other tunables")
        if job.settings.check_only and result.median_us is not None:
            raise Malformed("it has a time, though none was to be taken")
    for name in reply.tensors:
        if not is_tensor_name(name):
            raise Malformed(f"it names a tensor file outside its folder ({name!r})")


def is_tensor_name(name: str) -> bool:
    """Whether a path from another machine names an .npz file inside a folder."""
    # Windows's rules are the stricter: they know both slashes, and drives.
    path = PureWindowsPath(name)
    return not path.anchor and ".." not in path.parts and path.suffix == ".npz" and "\0" not in name


def _describes(result: Result, candidate: Candidate) -> bool:
    # A result may add the variant that was chosen, and tunables that were left to their defaults.
    return (
        result.source_hash == candidate.source_hash
        and candidate.variant in (None, result.variant)
        and candidate.tunables.items() <= result.tunables.items()
    )
