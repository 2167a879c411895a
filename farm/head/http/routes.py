"""The API's routes. A GET changes nothing, which is why the read-only token may use them all.

The docstrings are the OpenAPI document's descriptions.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Annotated

from fastapi import HTTPException, Query, Response
from fastapi.responses import FileResponse, StreamingResponse
from pydantic import ConfigDict, field_validator

from farm.client.local import LocalFarm
from farm.client.messages import (
    Acceptance,
    Accepted,
    CompareQuery,
    HistoryQuery,
    Imported,
    Judgement,
    NewSchedule,
    ScheduleDetail,
    ScheduleStatus,
)
from farm.client.protocol import BlobNames, Blobs, HeadInfo, HeartbeatAnswer, Jobs, Resumption
from farm.engine.fleet import Fleet, MustRejoin
from farm.engine.tensors import discard_tensors, saved_tensors, tensor_folder
from farm.head.http.api import Api
from farm.head.pages.overview import OpenFinding, open_findings
from farm.model.base import Hash
from farm.model.filters import RunFilter
from farm.model.fleet import AdapterHealth, Machine, Progress
from farm.model.guest import Guest, GuestList, IssuedInvitation, NewInvitation
from farm.model.job import Submission
from farm.model.result import Result
from farm.model.run import Run
from farm.reports.metrics.exposition import CONTENT_TYPE
from farm.store.baselines import Baseline
from farm.store.blobs import missing_blobs
from farm.store.summaries import RunSummary
from farm.store.transfer import Archive, pack_runs
from farm.verdicts.history import History
from farm.verdicts.ranking import Ranking
from farm.workers.reply import is_tensor_name

BYTES = "application/octet-stream"
OPENMETRICS = "application/openmetrics-text"
Runs = Annotated[list[str], Query(alias="run", default_factory=list, description="Repeat it for each run.")]
Id = Annotated[str, Query(alias="id")]


class RunQuery(RunFilter):
    """As in the first release, unknown parameters are ignored, and so is a limit that is no count."""

    model_config = ConfigDict(extra="ignore")

    @field_validator("limit", mode="before")
    @classmethod
    def _count_or_none(cls, given: str) -> int | None:
        try:
            return int(given) if 0 <= int(given) < 2**63 else None
        except (TypeError, ValueError):
            return None


def add_routes(api: Api, farm: LocalFarm, fleet: Fleet, info: HeadInfo) -> None:
    for add in (_measuring, _tensors, _stored_runs, _verdicts, _schedules, _guests, _files):
        add(api, farm)
    _machines(api, farm, fleet, info)


def _measuring(api: Api, farm: LocalFarm) -> None:
    @api.route("POST", "/blobs/missing")
    def find_missing_blobs(body: BlobNames) -> BlobNames:
        """Those of the hashes that the head lacks."""
        with farm.store.snapshot() as store:
            return BlobNames(hashes=missing_blobs(store, body.hashes))

    @api.route("POST", "/blobs")
    def upload_blobs(body: Blobs) -> None:
        """Cases and operator folders as JSON text, each named by the first 32 hex digits of its SHA-256."""
        farm.upload({name: text.encode() for name, text in body.blobs.items()})

    @api.route("GET", "/blobs")
    def read_blobs(hashes: Annotated[list[Hash], Query(alias="hash")]) -> Blobs:
        return Blobs(blobs={name: content.decode() for name, content in farm.blobs(dict.fromkeys(hashes)).items()})

    @api.route("POST", "/runs", status=201)
    def submit(body: Submission) -> Run:
        """Queue jobs whose blobs have been uploaded."""
        return farm.submit(body)

    @api.route("GET", "/runs/{run}")
    def read_progress(run: str) -> Progress:
        """Poll this until the state is neither `queued` nor `running`."""
        return farm.progress(run)

    @api.route("POST", "/runs/{run}/cancel")
    def cancel(run: str) -> Run:
        return farm.cancel(run)

    @api.route("POST", "/runs/{run}/resume")
    def resume(run: str, body: Resumption = Resumption()) -> Run:  # noqa: B008
        """Queue the jobs that have no result."""
        return farm.resume(run, save_tensors=body.save_tensors)

    @api.route("POST", "/winners")
    def find_winners(body: Jobs) -> list[list[Result]]:
        """For each tuned case among the jobs, the winning result on each adapter."""
        return farm.winners(body.jobs)


def _tensors(api: Api, farm: LocalFarm) -> None:
    @api.route("GET", "/runs/{run}/tensors")
    def list_tensors(run: str) -> list[str]:
        """The names of the run's saved tensor files."""
        return saved_tensors(farm.store, farm.progress(run).run.run)

    @api.route("GET", "/runs/{run}/tensors/{name:path}", media_type=BYTES, errors={404: "No such file."})
    def read_tensors(run: str, name: str) -> Response:
        """One .npz file."""
        path = tensor_folder(farm.store, farm.progress(run).run.run) / name
        if not (is_tensor_name(name) and os.path.isfile(path)):  # noqa: PTH113 (Path's raises on a long name)
            raise HTTPException(404, f"the run has no tensor file {name!r}")
        return FileResponse(path, media_type=BYTES)

    @api.route("DELETE", "/runs/{run}/tensors")
    def delete_tensors(run: str) -> None:
        """The head keeps the files until this is called."""
        discard_tensors(farm.store, farm.progress(run).run.run)


def _stored_runs(api: Api, farm: LocalFarm) -> None:
    @api.route("GET", "/runs")
    def list_runs(wanted: Annotated[RunQuery, Query()]) -> list[RunSummary]:
        """Newest first. A `tag` is KEY=VALUE or a KEY, `title` is any part of it, and `commit` is its start."""
        return farm.runs(wanted)

    @api.route("GET", "/runs/{run}/results")
    def read_results(run: str, samples: bool = False) -> list[Result]:
        """The results so far."""
        return farm.results(run, samples=samples)

    @api.route("GET", "/runs/{run}/export", pool=api.pools.heavy)
    def export_run(run: str) -> Archive:
        """One whole run. It is marked as format 1, the only one that the first clients read; format 2 adds fields."""
        with farm.store.snapshot() as store:
            return pack_runs(store, [run]).model_copy(update={"farm_export": 1})

    @api.route("DELETE", "/runs")
    def delete_runs(runs: Annotated[list[str], Query(alias="run")], with_baselines: bool = False) -> list[Run]:
        """All of them, or none. A run that holds current baselines goes only `with_baselines`."""
        return farm.delete(runs, with_baselines=with_baselines)


def _verdicts(api: Api, farm: LocalFarm) -> None:
    @api.route("GET", "/compare", pool=api.pools.heavy)
    def compare(query: Annotated[CompareQuery, Query()]) -> Judgement:
        """`run` against `base`, or its `new_adapter` against its `base_adapter`, or else its A side or baselines."""
        return farm.compare(query)

    @api.route("GET", "/ranking", pool=api.pools.heavy)
    def rank(runs: Runs, by: str = "adapter") -> Ranking:
        """`by` is as for `farm compare --by`."""
        return farm.rank(runs, by)

    @api.route("GET", "/history", pool=api.pools.heavy)
    def read_history(query: Annotated[HistoryQuery, Query()]) -> list[History]:
        """Each case's times over the `last` runs of each card, or with `by_commit` commits, and its steps."""
        return farm.history(query)

    @api.route("POST", "/baselines")
    def accept_baselines(body: Acceptance) -> Accepted:
        return farm.accept_baselines(body)

    @api.route("GET", "/baselines", pool=api.pools.heavy)
    def list_baselines(replaced: bool = False) -> list[Baseline]:
        """With `replaced`, the earlier ones too."""
        return farm.baselines(replaced=replaced)


def _schedules(api: Api, farm: LocalFarm) -> None:
    @api.route("POST", "/schedules", status=201)
    def add_schedule(body: NewSchedule) -> ScheduleStatus:
        """With a `submission`, whose blobs have been uploaded, it runs those jobs. Without, paths are the head's."""
        return farm.add_schedule(body)

    @api.route("GET", "/schedules")
    def list_schedules() -> list[ScheduleStatus]:
        return farm.schedules()

    @api.route("GET", "/schedules/{name}")
    def read_schedule(name: str) -> ScheduleDetail:
        return farm.schedule(name)

    @api.route("POST", "/schedules/{name}/pause")
    def pause_schedule(name: str) -> None:
        farm.pause_schedule(name)

    @api.route("POST", "/schedules/{name}/resume")
    def resume_schedule(name: str) -> None:
        farm.resume_schedule(name)

    @api.route("POST", "/schedules/{name}/run-now")
    def run_schedule_now(name: str) -> None:
        farm.run_schedule_now(name)

    @api.route("DELETE", "/schedules/{name}")
    def remove_schedule(name: str) -> None:
        farm.remove_schedule(name)

    @api.route("GET", "/findings")
    def list_findings() -> list[OpenFinding]:
        """What the sweeps of all schedules hold open."""
        return open_findings(farm)


def _guests(api: Api, farm: LocalFarm) -> None:
    @api.route("POST", "/invitations", status=201)
    def invite(body: NewInvitation = NewInvitation()) -> IssuedInvitation:  # noqa: B008
        """Its link is the head's address, `/guest#` and the secret."""
        return farm.invite(body)

    @api.route("DELETE", "/invitations")
    def revoke_invitation(invitation: Id) -> None:
        """The tabs that joined by it are dropped."""
        farm.revoke(invitation)

    @api.route("GET", "/guests")
    def list_guests() -> GuestList:
        return farm.guests()

    @api.route("POST", "/guests/trust")
    def trust_guest(guest: Id, trusted: bool = True) -> Guest:
        """Taking trust back deletes the guest's baselines and findings."""
        return farm.trust(guest, trusted=trusted)

    @api.route("DELETE", "/guests")
    def forget_guest(guest: Id) -> Guest:
        """Its results are kept."""
        return farm.forget_guest(guest)


def _files(api: Api, farm: LocalFarm) -> None:
    heavy = api.pools.heavy

    @api.route("GET", "/report", pool=heavy, media_type="text/html")
    def make_report(runs: Runs) -> str:
        """One page that needs no network."""
        return farm.report(runs)

    @api.route("GET", "/export", pool=heavy, model=Archive)
    def export_runs(runs: Runs) -> bytes:
        """As `farm export` writes them."""
        return farm.export_runs(runs)

    @api.route("GET", "/export.csv", pool=heavy, media_type="text/csv")
    def export_csv(runs: Runs) -> bytes:
        return farm.export_csv(runs)

    @api.route("POST", "/import", pool=heavy)
    def import_runs(body: Archive) -> list[Imported]:
        """Every run, or none."""
        return farm.import_runs(body)

    @api.route("GET", "/metrics", media_type=CONTENT_TYPE)
    def read_metrics() -> bytes:
        """The same as the open /metrics."""
        return farm.metrics()

    # These two can outgrow memory and /tmp, so they are made beside the store. A killed head may have left one.
    downloads = farm.store.path.with_name(".downloads")
    shutil.rmtree(downloads, ignore_errors=True)

    @api.route("GET", "/metrics/history", pool=heavy, media_type=OPENMETRICS)
    def read_metric_history(since: Annotated[float, Query(allow_inf_nan=False)] = 0) -> Response:
        """For backfilling Prometheus, so without the last three hours. `since` is in seconds from 1970."""
        downloads.mkdir(exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=downloads) as file:
            farm.write_metric_history(file, since)
            file.flush()
            return _streamed(Path(file.name), OPENMETRICS)

    @api.route("GET", "/backup", pool=heavy, media_type=BYTES)
    def back_up() -> Response:
        """A consistent copy of the store, for `farm restore`."""
        downloads.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=downloads) as folder:
            farm.backup(Path(folder, "backup"))
            return _streamed(Path(folder, "backup"), BYTES)


def _machines(api: Api, farm: LocalFarm, fleet: Fleet, info: HeadInfo) -> None:
    quick = api.pools.heartbeats
    refusals = {409: "Another machine has this name.", 410: "The machine must start its Ray node again."}

    @api.route("GET", "/head", pool=quick)
    def describe_head() -> HeadInfo:
        return info

    @api.route("GET", "/adapters")
    def list_adapters() -> list[AdapterHealth]:
        return farm.adapters()

    @api.route("DELETE", "/machines")
    def forget_machine(name: str) -> None:
        """Only one that is offline."""
        farm.forget(name)

    @api.route("POST", "/sessions/{session}/heartbeat", pool=quick, errors=refusals)
    def heartbeat(session: str, body: Machine) -> HeartbeatAnswer:
        """For `farm join`. It may change between releases."""
        if session != info.session:
            raise MustRejoin("the head was restarted")
        fleet.admit(body)
        return HeartbeatAnswer(quarantined=fleet.should_rediscover(body.name))

    @api.route("POST", "/sessions/{session}/leave", pool=quick)
    def leave(session: str, body: Machine) -> None:
        """For `farm join`. It may change between releases."""
        if session == info.session:
            fleet.leave(body)


def _streamed(path: Path, media_type: str) -> Response:
    """The file may be removed as soon as this returns. Its length lets the client tell a download cut short."""

    def pieces(file: IO[bytes]) -> Iterator[bytes]:
        with file:
            while piece := file.read(1 << 20):
                yield piece

    return StreamingResponse(pieces(path.open("rb")), 200, {"Content-Length": str(path.stat().st_size)}, media_type)
