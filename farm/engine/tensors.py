"""Where the files of --save-tensors wait, beside the store, until whoever asked for them collects them."""

import shutil
from pathlib import Path

from farm.model.errors import FarmError
from farm.store.database import Store


def tensor_folder(store: Store, run_id: str) -> Path:
    """It exists for as long as the run's tensors are wanted."""
    return store.path.parent / "tensors" / run_id


def keep_tensors(store: Store, run_id: str) -> None:
    try:
        tensor_folder(store, run_id).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FarmError(f"cannot keep tensors: {error}") from error


def saved_tensors(store: Store, run_id: str) -> list[str]:
    folder = tensor_folder(store, run_id)
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.npz"))


def discard_tensors(store: Store, run_id: str) -> None:
    shutil.rmtree(tensor_folder(store, run_id), ignore_errors=True)


def move_tensors(store: Store, run_id: str, destination: Path) -> None:
    for name in saved_tensors(store, run_id):
        (destination / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(tensor_folder(store, run_id) / name, destination / name)
    discard_tensors(store, run_id)
