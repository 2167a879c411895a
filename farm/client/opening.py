"""Which farm a command or a script acts on."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from farm.client.farm import Farm
from farm.client.token import token_path
from farm.model.errors import FarmError, InputError, UnknownRun, Unreachable
from farm.model.paths import store_path


@contextmanager
def open_farm(
    address: str | None,
    token_file: Path | None,
    *,
    runs: Sequence[str] = (),
    needs_queue: bool = False,
    icds: Sequence[Path] = (),
    runtimes: Sequence[str] = (),
) -> Iterator[Farm]:
    """The head at `address`, or else this home's store. If a head serves that store, the queue is that head's.

    `runs` are those that the caller is about to name. Ids that only this home has, as `farm run` makes, lead to it.
    """
    if address and runs and _are_local(runs) and not _are_on_head(runs, address, token_file):
        address, token_file = None, None
    if not address and needs_queue:
        from farm.client.local_head import local_head

        if head := local_head():
            address, token_file = head.url, token_file or head.token_file
    if address:
        from farm.client.remote import connect

        if icds:
            raise InputError("a head has its own adapters: give --icd to `farm serve` or `farm join`")
        with connect(address, token_file) as remote:
            yield remote
    else:
        from farm.client.local import LocalFarm
        from farm.store.database import Store

        with Store() as store, LocalFarm(store, icds=icds, runtimes=runtimes) as local:
            yield local


def shares_files(address: str | None, token_file: Path | None) -> bool:
    """Whether the farm is this home's, so that it can read this machine's files itself."""
    if not address:
        return True
    from farm.client.local_head import local_head
    from farm.client.remote import connect

    if not (head := local_head()):
        return False
    with connect(address, token_file) as named, connect(head.url, head.token_file) as own:
        return named.info().session == own.info().session


def _are_local(runs: Sequence[str]) -> bool:
    if any(run.startswith("latest") for run in runs) or not store_path().exists():
        return False
    try:
        _look_up(runs, None, None)
    except FarmError:
        return False
    return True


def _are_on_head(runs: Sequence[str], address: str, token_file: Path | None) -> bool:
    """No, too, if there is no token to ask with or nobody to answer."""
    if token_file is None and not token_path(None).exists():
        return False
    try:
        _look_up(runs, address, token_file)
    except (UnknownRun, Unreachable):
        return False
    return True


def _look_up(runs: Sequence[str], address: str | None, token_file: Path | None) -> None:
    with open_farm(address, token_file) as farm:
        for run in runs:
            farm.progress(run)
