"""A child process that holds the GPU driver, so that its crashes, hangs and noise stay out of the caller."""

import json
import os
import queue
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self

from farm.model.errors import FarmError
from farm.workers.last_words import last_words


class WorkerFailed(FarmError):
    """The process is gone. The next call starts another."""

    def __init__(self, status: Literal["crashed", "timeout"], reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Worker:
    def __init__(self) -> None:
        # Whether the process has yet to answer.
        self._fresh = True
        self._process: subprocess.Popen[str] | None = self._start()

    def call(self, name: str, timeout_s: float, **arguments: Any) -> Any:
        """Call a method of farm.workers.child_main.Child."""
        process = self._process = self._process or self._start()
        assert process.stdin
        logged = os.fstat(self._log.fileno()).st_size
        with suppress(BrokenPipeError):
            print(json.dumps({"call": name, **arguments}), file=process.stdin, flush=True)
        try:
            line = self._replies.get(timeout=timeout_s)
        except queue.Empty:
            self.close()
            raise WorkerFailed("timeout", f"no answer within {timeout_s:g} s") from None
        if not line.endswith("\n"):
            reason = self._cause_of_death(process.wait(), 0 if self._fresh else logged)
            self.close()
            raise WorkerFailed("crashed", reason)
        self._fresh = False
        reply = json.loads(line)
        if "lost" in reply:
            self.close()
            raise WorkerFailed("crashed", reply["lost"])
        if "error" in reply:
            raise FarmError(reply["error"])
        return reply["answer"]

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
            with suppress(BrokenPipeError):
                assert self._process.stdin
                self._process.stdin.close()
            self._log.close()
            self._process = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _start(self) -> "subprocess.Popen[str]":
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._fresh = True
        self._replies: queue.Queue[str] = queue.Queue()
        # -P keeps a user's own `farm` or `numpy` folder off the path, so the package's place is passed on.
        package_parent = str(Path(__file__).parents[2])
        start = f"import sys; sys.path.append({package_parent!r}); from farm.workers.child_main import main; main()"
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", start],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
            # NumPy's idle BLAS threads spin, and would take cores from a software adapter.
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
        )
        threading.Thread(target=_forward, args=[process.stdout, self._replies], daemon=True).start()
        return process

    def _cause_of_death(self, code: int, logged_before: int) -> str:
        self._log.seek(logged_before)
        ending = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
        return ": ".join(filter(None, [f"the worker {ending}", last_words(self._log.read().decode(errors="replace"))]))


def _forward(stream: Any, replies: queue.Queue[str]) -> None:
    with stream:
        for line in stream:
            replies.put(line)
    replies.put("")
