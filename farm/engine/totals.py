"""The job that replays a whole model."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from farm.model.base import content_hash
from farm.model.job import Candidate, Job, Kind, Settings
from farm.model.network import WHOLE_MODEL

if TYPE_CHECKING:
    from farm.cases.from_model.wiring import Wired

# A replay does the work of many cases, and may have to verify them first.
_TIMEOUTS = 10
_LONGEST_TIMEOUT_S = 86400


def total_job(model: "Wired", parts: Sequence[Job], kind: Kind, settings: Settings) -> tuple[Job, dict[str, bytes]]:
    """With the blobs that only it has: the network, and for each side a list of its operators' hashes."""
    network, candidates, blobs = model.network.model_dump_json().encode(), [], {}
    for side in range(2 if kind == "ab" else 1):
        chosen = {part.op: part.candidates[side] for part in parts}
        listing = json.dumps({op: each.source_hash for op, each in sorted(chosen.items())}).encode()
        blobs[content_hash(listing)] = listing
        folder = next((each.folder for each in chosen.values() if each.folder), None)
        candidates.append(Candidate(source_hash=content_hash(listing), folder=folder))
    job = Job(
        kind=kind,
        op=WHOLE_MODEL,
        case=model.name,
        case_hash=content_hash(network),
        candidates=tuple(candidates),
        settings=settings.model_copy(update={"timeout_s": min(_TIMEOUTS * settings.timeout_s, _LONGEST_TIMEOUT_S)}),
        parts=tuple(parts),
    )
    return job, {**blobs, job.case_hash: network}
