"""Dawn, the WebGPU of Chrome, in a Node process."""

import hmac
import os
import secrets
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import closing, suppress

from farm.model.adapter import Adapter, Offer
from farm.model.errors import FarmError
from farm.runtimes.icd import driver_environment
from farm.runtimes.runtime import Device, DeviceLost, Runtime
from farm.runtimes.web.channel import Calls, ExecutorError, SocketChannel
from farm.runtimes.web.description import DESCRIPTION, Description, under_runtime
from farm.runtimes.web.device import WebDevice
from farm.runtimes.web.installation import DAWN_VERSION, SCRIPTS, find_dawn

_START_S = 60
_BACKENDS = {"Vulkan": "vulkan", "Metal": "metal", "D3D12": "d3d12"}
_OPTIONS = (
    # Subgroup matrices are still an unsafe API. Bounds checks and the zeroing of memory stay on, as in Chrome.
    "enable-dawn-features=allow_unsafe_apis,vulkan_enable_f16_on_nvidia",
    "disable-dawn-features=timestamp_quantization",
)


class DawnRuntime:
    """Dawn names no card, so its adapters take their identity from the `native` runtime's."""

    def __init__(self, icd: str | None, native: Callable[[], Runtime]) -> None:
        self._icd = icd
        self._native = native

    def offers(self, host: str, labels: Mapping[str, str]) -> list[Offer]:
        find_dawn()
        offers, seen = [], set()
        for native in self._native().offers(host, labels):
            # Dawn picks an adapter by its name, so it reaches only the first of several alike.
            name = (native.adapter.backend, native.adapter.device)
            if native.adapter.backend in _BACKENDS and name not in seen:
                seen.add(name)
                offers.append(under_runtime(native, "dawn", self._describe(native.adapter)))
        return offers

    def open(self, offer: Offer) -> Device:
        return WebDevice(_NodeChannel(offer.adapter, self._icd), offer, {"dawn": DAWN_VERSION})

    def _describe(self, adapter: Adapter) -> Description | str:
        """Or why Dawn cannot use it."""
        try:
            with closing(_NodeChannel(adapter, self._icd)) as channel:
                # Dawn gives no adapter if it takes none at all, and an error if it takes only others.
                with suppress(ExecutorError):
                    described = Calls(channel).ask(DESCRIPTION, "describe")
                    if described and described.is_of(adapter):
                        return described
                cause = channel.output() or "it does not list it"
        except FarmError as error:
            return str(error)
        return f"Dawn refuses this driver ({cause}); update the driver, or name another with --icd"


class _NodeChannel(SocketChannel):
    """Not Node's own stdout, because drivers print there."""

    def __init__(self, adapter: Adapter, icd: str | None) -> None:
        node, module = find_dawn()
        secret = secrets.token_hex(16)
        options = [*_OPTIONS, f"backend={_BACKENDS[adapter.backend]}", f"adapter={adapter.device}"]
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self._node = subprocess.Popen(
                [node, SCRIPTS / "dawn.js", str(listener.getsockname()[1]), module, *options],
                env={**os.environ, **driver_environment(icd), "FARM_EXECUTOR_SECRET": secret},
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
            )
            super().__init__(self._accept(listener))
        if not hmac.compare_digest(self.receive(), secret.encode()):
            self.close()
            raise DeviceLost("another process took Dawn's place")

    def close(self) -> None:
        self._node.kill()
        self._node.wait()
        super().close()
        self._log.close()

    def output(self) -> str:
        """The distinct lines that it has printed, without stacks and routine remarks."""
        self._log.seek(0)
        lines = self._log.read().decode(errors="replace").splitlines()
        noise = ("XDG_RUNTIME_DIR", "artificially reduced", "    at ", " - While ")
        kept = [line.removeprefix("Warning: ").strip() for line in lines if not any(each in line for each in noise)]
        return " ".join(dict.fromkeys(filter(None, kept)))[:600]

    def cause_of_end(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._node.wait(2)
        return ": ".join(filter(None, [f"Dawn's process ended with code {self._node.returncode}", self.output()]))

    def _accept(self, listener: socket.socket) -> socket.socket:
        listener.settimeout(0.1)
        deadline = time.monotonic() + _START_S
        while self._node.poll() is None and time.monotonic() < deadline:
            with suppress(TimeoutError):
                connection, _ = listener.accept()
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                return connection
        self._node.kill()
        raise DeviceLost(self.cause_of_end())
