"""Chromium and Firefox as runtimes, and which of the machine's adapters each really takes."""

from collections.abc import Callable, Mapping, Sequence

from farm.model.adapter import Adapter, Offer, driver_slug
from farm.model.base import content_hash
from farm.model.errors import FarmError
from farm.runtimes.runtime import Device, Runtime
from farm.runtimes.web.browser_channel import BrowserChannel, Drivers
from farm.runtimes.web.channel import Calls
from farm.runtimes.web.description import DESCRIPTION, Description, under_runtime
from farm.runtimes.web.device import WebDevice
from farm.runtimes.web.installation import find_browser, program_version

_BACKENDS = ("Vulkan", "Metal")
_REMEDY = "update the driver or the browser, or name another driver with --icd"
_NO_OTHER_SOFTWARE = "Chromium takes no software driver but its own SwiftShader; leave out --icd to use that"
_OWN_SWIFTSHADER = "SwiftShader of Chromium"


class BrowserRuntime:
    """A page cannot choose its adapter. So a browser is left one driver at a time, whose cards `native` knows."""

    def __init__(self, name: str, icd: str | None, native: Callable[[], Runtime]) -> None:
        self._name = name
        self._icd = icd
        self._native = native
        self._version = program_version(find_browser(name))
        # A start takes seconds, so the browser that was last asked about its adapter waits to be opened.
        self._waiting: dict[Drivers, BrowserChannel] = {}

    def offers(self, host: str, labels: Mapping[str, str]) -> list[Offer]:
        natives = [each for each in self._native().offers(host, labels) if each.adapter.backend in _BACKENDS]
        if self._name != "chromium":
            return self._through(natives)
        # Chromium takes no software driver but its own SwiftShader, and hangs on some.
        software = [each for each in natives if each.adapter.software]
        offers = self._through([each for each in natives if each not in software])
        if self._icd and not any("swiftshader" in each.adapter.device.lower() for each in software):
            return [*offers, *(under_runtime(each, self._name, _NO_OTHER_SOFTWARE) for each in software)]
        if any(not offer.unusable for offer in offers):
            return offers
        described = self._describe(Drivers(own_swiftshader=True))
        if not isinstance(described, str):
            return offers + self._own_swiftshader(described, host, labels)
        if not offers:
            # There is no adapter to carry the reason, which may be that the browser cannot start.
            raise FarmError(described)
        return offers

    def open(self, offer: Offer) -> Device:
        return WebDevice(self._browser(_drivers(offer)), offer, {self._name: self._version})

    def _through(self, natives: Sequence[Offer]) -> list[Offer]:
        offers = []
        for drivers in dict.fromkeys(map(_drivers, natives)):
            # Where a library is unknown, no other driver can be kept from the browser.
            in_reach = [each for each in natives if drivers in (_drivers(each), Drivers(self._icd))]
            described = self._describe(drivers)
            offers += [
                under_runtime(each, self._name, _identified(self._name, described, each, in_reach))
                for each in natives
                if _drivers(each) == drivers
            ]
        return offers

    def _browser(self, drivers: Drivers) -> BrowserChannel:
        waiting = self._waiting.pop(drivers, None)
        while self._waiting:
            self._waiting.popitem()[1].close()
        return waiting or BrowserChannel(self._name, drivers)

    def _describe(self, drivers: Drivers) -> Description | str:
        """Or why there is no adapter."""
        try:
            self._waiting[drivers] = channel = self._browser(drivers)
            described = Calls(channel).ask(DESCRIPTION, "describe")
        except FarmError as error:
            return str(error)
        return described or f"{self._name.title()} {self._version} finds no WebGPU adapter on this driver; {_REMEDY}"

    def _own_swiftshader(self, described: Description, host: str, labels: Mapping[str, str]) -> list[Offer]:
        """The software driver that comes with Chromium."""
        if described.architecture != "swiftshader":
            return []
        driver = f"{_OWN_SWIFTSHADER} {self._version}"
        adapter = Adapter(
            id=f"{host}/cpu/chromium-vulkan/{driver_slug(driver)}",
            card=f"{host}/cpu",
            host=host,
            vendor="Google",
            device=described.description,
            driver=driver,
            backend="Vulkan",
            runtime=self._name,
            software=True,
            labels=dict(labels),
            build=content_hash(driver.encode()),
        )
        capabilities = described.capabilities(software=True)
        signature = described.signature
        return [Offer(adapter=adapter, capabilities=capabilities, icd=self._icd, signature=signature, lock="cpu")]


def _identified(
    runtime: str, described: Description | str, native: Offer, in_reach: Sequence[Offer]
) -> Description | str:
    """The description if it can only be of this adapter, of all that the browser could reach. Otherwise, why not."""
    if isinstance(described, str):
        return described
    if runtime == "chromium":
        possible = [each for each in in_reach if described.is_of(each.adapter)]
    else:
        # All that Firefox says is whether its adapter is software.
        possible = [each for each in in_reach if each.adapter.software == described.fallback]
    if native not in possible:
        taken = described.description or f"a {'software' if described.fallback else 'hardware'} adapter"
        return f"{runtime.title()} takes {taken} in its place; {_REMEDY}"
    if len(possible) > 1:
        return (
            f"{runtime.title()} does not say which of {len(possible)} adapters it takes;"
            " show it only one, as a container can, or name one driver with --icd"
        )
    return described


def _drivers(offer: Offer) -> Drivers:
    if offer.adapter.driver.startswith(_OWN_SWIFTSHADER):
        return Drivers(own_swiftshader=True)
    return Drivers(offer.icd, offer.library)
