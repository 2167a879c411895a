"""The process behind a Child, and the pipes between the two."""

import gc
import importlib
import os
import pickle
import queue
import shutil
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

import psutil

from farm.model.errors import FarmError, explanation

# Folders that the parent would have removed, had it not been killed.
leftovers: list[Path] = []


def send_to(pipe: IO[bytes], message: object) -> None:
    # Twice, so that the receiving thread finds a message's end without importing what is in it.
    pickle.dump(pickle.dumps(message), pipe)
    pipe.flush()


def receive_from(pipe: IO[bytes], on_end: Callable[[], None] = lambda: None) -> "queue.SimpleQueue[bytes | None]":
    """The pickled messages as they arrive, then None."""
    messages: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()

    def forward() -> None:
        with pipe, suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                messages.put(pickle.load(pipe))
        on_end()
        messages.put(None)

    threading.Thread(target=forward, daemon=True).start()
    return messages


def end_family(pid: int) -> None:
    """Kill a Child's process with its descendants. Those that it has lost are still in its process group."""
    family = []
    with suppress(psutil.Error):
        family = [*psutil.Process(pid).children(recursive=True)]
    for process in family:
        with suppress(psutil.Error):
            process.kill()
    with suppress(OSError):
        if sys.platform == "win32":
            os.kill(pid, signal.SIGTERM)
        else:
            os.killpg(pid, signal.SIGKILL)


def main(preload: Sequence[str]) -> None:
    # Windows sends Ctrl-C to every process of the console.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Drivers and operators print, and may read. The real pipes are out of their reach.
    calls, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    waiting = receive_from(calls, on_end=_follow_parent)
    # Imports make no garbage worth looking for.
    gc.disable()
    for module in preload:
        importlib.import_module(module)
    gc.freeze()
    gc.enable()
    while message := waiting.get():
        function, arguments = pickle.loads(message)
        try:
            send_to(answers, (function(*arguments), None))
        except (FarmError, OSError) as error:
            send_to(answers, (None, error if isinstance(error, FarmError) else FarmError(explanation(error))))


def _follow_parent() -> None:
    """However the parent ends, its end of the pipe closes."""
    for folder in leftovers:
        shutil.rmtree(folder, ignore_errors=True)
    end_family(os.getpid())
