"""Separate hosts on one machine: network namespaces on a switch of their own, with no route out. Needs root."""

import contextlib
import secrets
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass


def _ip(*arguments: str) -> None:
    subprocess.run(["ip", *arguments], check=True)


@dataclass(frozen=True)
class Host:
    namespace: str
    ip: str
    switch: str
    port: str

    @property
    def prefix(self) -> list[str]:
        """Put before a command to run it on this host."""
        return ["nsenter", f"--net=/run/netns/{self.namespace}"]

    def unroutable_attempts(self, ipv6: bool = True) -> int:
        """How often anything on it has tried an address beyond the switch, by the kernel's own counters."""
        read = [*self.prefix, "cat", "/proc/net/snmp", "/proc/net/snmp6"]
        rows = [line.split() for line in subprocess.run(read, capture_output=True, text=True).stdout.splitlines()]
        ipv4 = dict(zip(rows[0], rows[1], strict=True))["OutNoRoutes"]
        return int(ipv4) + sum(int(row[1]) for row in rows if ipv6 and row[0] == "Ip6OutNoRoutes")

    def cut(self) -> None:
        """Drop its packets silently: its own link stays up, as when a switch further on fails."""
        _ip("-n", self.switch, "link", "set", self.port, "nomaster")

    def heal(self) -> None:
        _ip("-n", self.switch, "link", "set", self.port, "master", "switch")


@contextlib.contextmanager
def network(size: int) -> Iterator[list[Host]]:
    """Hosts 10.77.0.1, 10.77.0.2 and so on."""
    switch = f"farm-{secrets.token_hex(4)}"
    hosts = [Host(f"{switch}-{n}", f"10.77.0.{n}", switch, f"port{n}") for n in range(1, size + 1)]
    with contextlib.ExitStack() as stack:
        for name in (switch, *(host.namespace for host in hosts)):
            _ip("netns", "add", name)
            stack.callback(_ip, "netns", "delete", name)
            _ip("-n", name, "link", "set", "lo", "up")
        _ip("-n", switch, "link", "add", "switch", "up", "type", "bridge")
        for host in hosts:
            _ip("-n", switch, "link", "add", host.port, "up", "type", "veth", "peer", "eth0", "netns", host.namespace)
            _ip("-n", host.namespace, "address", "add", f"{host.ip}/24", "dev", "eth0")
            _ip("-n", host.namespace, "link", "set", "eth0", "up")
            host.heal()
        yield hosts
