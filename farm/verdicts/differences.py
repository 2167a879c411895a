"""What differed between two results, other than their times."""

from farm.model.base import Model
from farm.model.result import Result

# Times that differ in one of these are not times of the same thing.
INCOMPARABLE = ("case", "coverage", "cache", "timer")


class Difference(Model):
    what: str
    base: str
    new: str

    def __str__(self) -> str:
        return f"{self.what}: {self.base} → {self.new}"


def differences(base: Result, new: Result) -> list[Difference]:
    before, after = _conditions(base), _conditions(new)
    if base.source_hash == new.source_hash and base.tunables != new.tunables:
        # Another configuration won. Its shaders differ, but nobody changed the kernel.
        del before["kernel"]
    if base.adapter.lasting_driver == new.adapter.lasting_driver:
        # Only the newer result may have the version that the farm found for the driver.
        del before["driver"]
    else:
        del before["driver library"]
    return [
        Difference(what=what, base=old, new=now)
        for what, old in before.items()
        if old is not None and (now := after.get(what)) is not None and old != now
    ]


def configuration(result: Result) -> str:
    return ", ".join(f"{name}={value}" for name, value in sorted(result.tunables.items())) or "defaults"


def _conditions(result: Result) -> dict[str, str | None]:
    adapter = result.adapter
    return {
        "host": adapter.host,
        "card": adapter.card,
        "device": adapter.device,
        "runtime": adapter.runtime,
        "backend": adapter.backend,
        "driver": adapter.distinct_driver,
        "driver library": adapter.build,
        "case": result.case_hash[:8],
        "coverage": f"{result.model.extent} ({result.model.selection})" if result.model else None,
        "kernel": result.kernel_hash and result.kernel_hash[:8],
        "variant": result.variant,
        "tunables": configuration(result),
        "cache": result.cache,
        "timer": result.timer,
        **{f"{name} version": version for name, version in result.versions.items()},
    }
