"""All that can be asked of a farm. Commands, the Python API, the HTTP API and sweeps go through this."""

from __future__ import annotations

from typing import IO, TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence
    from pathlib import Path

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
    from farm.model.filters import RunFilter
    from farm.model.fleet import AdapterHealth, Progress
    from farm.model.guest import Guest, GuestList, IssuedInvitation, NewInvitation
    from farm.model.job import Job, Submission
    from farm.model.result import Result
    from farm.model.run import Run
    from farm.store.baselines import Baseline
    from farm.store.summaries import RunSummary
    from farm.store.transfer import Archive
    from farm.verdicts.history import History
    from farm.verdicts.ranking import Ranking


class Farm(Protocol):
    """A `run` is an id, a unique prefix, `latest` or `latest~N`. One that names no run raises `UnknownRun`."""

    @property
    def place(self) -> str:
        """Which farm this is, to follow the word "using"."""

    @property
    def url(self) -> str | None:
        """Where its web pages are, if it has any."""

    # Measuring

    def upload(self, blobs: Mapping[str, bytes]) -> None:
        """Cases and operator folders by hash, ahead of the submission or schedule that names them."""

    def submit(self, submission: Submission) -> Run: ...

    def resume(self, run: str, *, save_tensors: bool = False) -> Run: ...

    def cancel(self, run: str) -> Run: ...

    def progress(self, run: str, *, wait_s: float = 0) -> Progress:
        """Answers after `wait_s`, or sooner if the run ends."""

    def collect_tensors(self, run: str, destination: Path) -> None: ...

    def adapters(self) -> list[AdapterHealth]: ...

    def forget(self, machine: str) -> None: ...

    # Guests

    def invite(self, new: NewInvitation) -> IssuedInvitation:
        """Its link is `url` followed by `guest_page` of its secret."""

    def guests(self) -> GuestList: ...

    def revoke(self, invitation: str) -> None: ...

    def trust(self, guest: str, *, trusted: bool = True) -> Guest: ...

    def forget_guest(self, guest: str) -> Guest: ...

    # Stored runs

    def runs(self, wanted: RunFilter) -> list[RunSummary]: ...

    def results(self, run: str, *, samples: bool = False) -> list[Result]: ...

    def blobs(self, hashes: Iterable[str]) -> dict[str, bytes]: ...

    def winners(self, jobs: Sequence[Job]) -> list[list[Result]]:
        """For each tuned case among the jobs, its winner on each adapter."""

    def delete(self, runs: Sequence[str], *, with_baselines: bool = False) -> list[Run]:
        """All of them, or none."""

    # Verdicts

    def compare(self, query: CompareQuery) -> Judgement: ...

    def rank(self, runs: Sequence[str], by: str) -> Ranking: ...

    def history(self, query: HistoryQuery) -> list[History]: ...

    def accept_baselines(self, acceptance: Acceptance) -> Accepted: ...

    def baselines(self, *, replaced: bool = False) -> list[Baseline]: ...

    # Schedules

    def add_schedule(self, new: NewSchedule) -> ScheduleStatus: ...

    def schedules(self) -> list[ScheduleStatus]: ...

    def schedule(self, name: str) -> ScheduleDetail: ...

    def pause_schedule(self, name: str) -> None: ...

    def resume_schedule(self, name: str) -> None: ...

    def run_schedule_now(self, name: str) -> None: ...

    def remove_schedule(self, name: str) -> None: ...

    # Files

    def report(self, runs: Sequence[str]) -> str:
        """One HTML page that needs no network."""

    def export_runs(self, runs: Sequence[str]) -> bytes:
        """An archive's JSON."""

    def export_csv(self, runs: Sequence[str]) -> bytes: ...

    def import_runs(self, archive: Archive) -> list[Imported]: ...

    def metrics(self) -> bytes:
        """One scrape."""

    def write_metric_history(self, output: IO[bytes], since: float = 0) -> None: ...

    def backup(self, destination: Path) -> None: ...
