"""Ports for a server that starts later, starts again, or is meant to be missing."""

import random
import socket
from contextlib import ExitStack, suppress

# Below the ports that Linux and macOS hand out by themselves, to whichever socket asks next.
PORTS = range(20000, 32768)

_until_exit = ExitStack()


def free_port(claims=_until_exit):
    """No other test worker is given it until `claims` closes, since its UDP twin is held there."""
    for port in random.SystemRandom().choices(PORTS, k=100):
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
            claims.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind(("127.0.0.1", port))
            return port
    raise OSError("No port is free.")
