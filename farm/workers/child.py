"""A child process that runs functions for its parent, so that their crashes, hangs and noise stay out of it."""

import os
import pickle
import queue
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Self, TypeVar

from farm.workers.child_main import end_family, receive_from, send_to
from farm.workers.faults import Died, Hung
from farm.workers.last_words import last_words

T = TypeVar("T")

_POLL_S = 0.2
# The child imports this very package, even where another is installed. -P keeps a user's own `numpy` off its path.
_START = """\
import sys
sys.path.insert(0, sys.argv[1])
import farm
del sys.path[0]
from farm.workers.child_main import main
main(sys.argv[2:])
"""


class Child:
    """Functions, arguments and answers are pickled. After the process has ended, the next call starts another."""

    def __init__(self, *preload: str) -> None:
        """It imports the modules of `preload` while the caller does other things."""
        self._preload = preload
        self._process: subprocess.Popen[bytes] | None = None
        # What the process printed during its latest call.
        self.last_output = ""
        self._start()

    def call(self, function: Callable[..., T], *arguments: Any, timeout_s: float) -> T:
        """A FarmError of the function is raised here. So are `Died` and `Hung`."""
        self.send(function, *arguments)
        try:
            answer: T = self.receive(timeout_s)
        except TimeoutError:
            self.close()
            raise Hung(f"no answer within {timeout_s:g} s") from None
        return answer

    def send(self, function: Callable[..., object], *arguments: Any) -> None:
        """Calls are answered in the order that they were sent."""
        process = self._process or self._start()
        assert process.stdin
        # A dead process is reported by `receive`, with its cause.
        with suppress(OSError):
            send_to(process.stdin, (function, arguments))

    def receive(self, timeout_s: float) -> Any:
        """The next answer. After a TimeoutError it can be waited for again."""
        assert self._process
        deadline = time.monotonic() + timeout_s
        while True:
            # A process that it forked may keep the pipe open after its death.
            ended = self._process.poll() is not None
            try:
                message = self._answers.get(timeout=_POLL_S if ended else min(_POLL_S, timeout_s))
            except queue.Empty:
                message = None
                if not ended and time.monotonic() > deadline:
                    raise TimeoutError from None
                if not ended:
                    continue
            if message is None:
                raise self._death()
            self.last_output = self._new_output()
            answer, error = pickle.loads(message)
            if error:
                raise error
            return answer

    def close(self) -> None:
        """End the process, and all that it started."""
        process, self._process = self._process, None
        if process:
            end_family(process.pid)
            process.wait()
            with suppress(OSError):
                assert process.stdin
                process.stdin.close()
            self.last_output = self._new_output()
            self._log.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _start(self) -> "subprocess.Popen[bytes]":
        self._log: IO[bytes] = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self._logged = 0
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-u", "-c", _START, str(Path(__file__).parents[2]), *self._preload],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            # NumPy's idle BLAS threads spin, and would take cores from a software adapter.
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
            start_new_session=True,
        )
        assert self._process.stdout
        self._answers = receive_from(self._process.stdout)
        return self._process

    def _new_output(self) -> str:
        self._log.seek(self._logged)
        output = self._log.read()
        self._logged += len(output)
        return output.decode(errors="replace")

    def _death(self) -> Died:
        process = self._process
        assert process
        with suppress(subprocess.TimeoutExpired):
            process.wait(2)
        self.close()
        code = process.returncode
        ending = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
        return Died(": ".join(filter(None, [f"its process {ending}", last_words(self.last_output)])))
