"""The addresses and ports that this machine listens on."""

import ipaddress
import os
import socket

import psutil

from farm.model.errors import FarmError, InputError

# Ray's four services, and one port for each worker process, of which a few may be starting or ending.
MIN_RAY_PORTS = 20


def port_range(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    first, _, last = text.partition("-")
    ports = range(int(first), int(last) + 1) if first.isdecimal() and last.isdecimal() else range(0)
    if not (1024 <= ports.start <= ports.stop - MIN_RAY_PORTS and ports.stop <= 65536):
        raise InputError(f"--ray-ports {text}: give at least {MIN_RAY_PORTS} ports from 1024 to 65535, as in 8471-8499")
    return ports[0], ports[-1]


def resolve(listen: str) -> tuple[str, str]:
    """The IP address to bind, and the one that others are to use. They differ for 0.0.0.0."""
    try:
        bind = socket.gethostbyname(listen)
    except (OSError, UnicodeError) as error:
        raise InputError(f"--listen {listen}: not an IPv4 address or a known host name") from error
    if ipaddress.ip_address(bind).is_loopback and listen not in (bind, "localhost"):
        # Debian gives a machine's own name the address 127.0.1.1.
        raise InputError(f"--listen {listen}: here that name means {bind}, which no other machine can reach")
    if not ipaddress.ip_address(bind).is_unspecified:
        return bind, bind
    states = psutil.net_if_stats()
    found = [
        each.address
        for interface, addresses in psutil.net_if_addrs().items()
        for each in addresses
        if each.family == socket.AF_INET and interface in states and states[interface].isup
    ]
    return bind, min(found, key=lambda ip: ipaddress.ip_address(ip).is_loopback, default="127.0.0.1")


def own_address_towards(ray_address: str) -> str:
    """This machine's address on the route to the head. Connecting a UDP socket sends nothing."""
    host, _, port = ray_address.rpartition(":")
    try:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.connect((host, int(port)))
            return str(probe.getsockname()[0])
    except OSError as error:
        raise FarmError(f"no route to the head's Ray at {ray_address}: {error.strerror}") from error


def listen_on(ip: str, port: int) -> socket.socket:
    try:
        return socket.create_server((ip, port))
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise InputError(f"cannot listen on {ip}:{port}: {cause}; see --listen and --port") from error
